# Starts workers of every stubborn kind, and notes their ids and its own in the file $PIDS. Their
# sleep outlasts a test's patience, and little more, should one be left behind.
note() { echo "$1" >>"$PIDS"; }
sleep 90 & note $!
(trap '' TERM; exec sleep 90) & note $!
if [ "$(uname)" = Linux ]; then
    setsid sleep 90 & note $!
    (setsid sleep 90 & note $!)
fi
trap '' TERM
note $$
