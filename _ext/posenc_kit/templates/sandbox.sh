#!/bin/sh
# Run a command inside bubblewrap, on Linux:  sh sandbox.sh nbgrader autograde sinusoidal
# It gets no network, none of your other files, and 4 GB of memory for each process.
# All that it can change is autograded/ and gradebook.db.
set -eu
environment=$(.venv/bin/python -c 'import sys; print(sys.prefix)')
python=$(.venv/bin/python -c 'import sys; print(sys.base_prefix)')

mkdir -p autograded
ulimit -d 4000000
exec bwrap --unshare-all --cap-drop ALL --die-with-parent --new-session --clearenv \
  --setenv PATH "$environment/bin:/usr/bin" --setenv HOME /tmp --setenv LANG C.UTF-8 \
  --proc /proc --dev /dev --tmpfs /tmp \
  --ro-bind /usr /usr --ro-bind /bin /bin --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 \
  --ro-bind /etc/passwd /etc/passwd --ro-bind /etc/hosts /etc/hosts \
  --ro-bind-try /etc/fonts /etc/fonts \
  --ro-bind "$python" "$python" --ro-bind "$environment" "$environment" \
  --ro-bind nbgrader_config.py /course/nbgrader_config.py \
  --ro-bind source /course/source --ro-bind submitted /course/submitted \
  --bind autograded /course/autograded --bind gradebook.db /course/gradebook.db \
  --chdir /course "$@"
