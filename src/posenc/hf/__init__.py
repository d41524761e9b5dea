"""Real checkpoints from Hugging Face: inspect, extend, measure and speed them up."""
