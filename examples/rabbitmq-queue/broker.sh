#!/usr/bin/env bash
# Runs a RabbitMQ broker on loopback, without privileges.
#
#   broker.sh start   starts it, and returns once it answers
#   broker.sh stop    stops it; its queues and messages stay for the next start
#
# BROKER_PORT (15680) serves the management API and the next port AMQP. Erlang takes the two after that.
# BROKER_DIR holds the data and the log. The login is that of config/samples/orders.yaml.
set -euo pipefail

user=demo password=only-on-loopback
port=${BROKER_PORT:-15680}
dir=${BROKER_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/rmqqueue-broker-$port}

fail() {
  echo "broker.sh: $*" >&2
  exit 1
}

listens() { (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# The ports open before the node counts itself as running, and until then it takes its queues for down.
runs() (
  exec 3<>"/dev/tcp/127.0.0.1/$port"
  printf 'GET /api/nodes HTTP/1.0\r\nAuthorization: Basic %s\r\n\r\n' "$(printf %s "$user:$password" | base64)" >&3
  grep -q '"running":true' <&3
) 2>/dev/null

# launch runs a program in a process group of its own, which also holds what its wrapper scripts start.
launch() {
  set -m
  "$1" >>"$dir/broker.log" 2>&1 </dev/null &
  set +m
  echo $! >"$dir/$1.pid"
  disown
}

# end checks the name first, since a pid that is left from before a reboot may be another program's.
end() {
  local pid
  pid=$(cat "$dir/$1.pid" 2>/dev/null) || return 0
  if [[ $(ps -o args= -p "$pid") == *"$1" ]]; then
    kill -- "-$pid"
    while ps -A -o pgid= -o stat= | grep -E "^ *$pid +[^Z ]" >/dev/null; do sleep 0.2; done
  fi
  rm -f "$dir/$1.pid"
}

stop() {
  end rabbitmq-server
  end epmd
}

start() {
  command -v rabbitmq-server >/dev/null && command -v epmd >/dev/null || fail "RabbitMQ 4's rabbitmq-server and Erlang's epmd must be on PATH"
  local amqp=$((port + 1)) nodes=$((port + 2)) names=$((port + 3)) each
  for each in "$port" "$amqp" "$nodes" "$names"; do
    if listens "$each"; then fail "port $each is in use: stop the broker, or set BROKER_PORT"; fi
  done

  umask 077
  mkdir -p "$dir"
  dir=$(cd "$dir" && pwd)
  echo '[rabbitmq_management].' >"$dir/plugins"
  printf '%s\n' "management.tcp.ip = 127.0.0.1" "management.tcp.port = $port" "listeners.tcp.amqp = 127.0.0.1:$amqp" \
    "distribution.listener.interface = 127.0.0.1" "default_user = $user" "default_pass = $password" >"$dir/rabbitmq.conf"

  export RABBITMQ_CONFIG_FILE=$dir/rabbitmq.conf RABBITMQ_ENABLED_PLUGINS_FILE=$dir/plugins RABBITMQ_MNESIA_BASE=$dir/data
  export RABBITMQ_NODENAME=demo@localhost RABBITMQ_DIST_PORT=$nodes RABBITMQ_LOG_BASE=$dir RABBITMQ_LOGS=-
  # Erlang keeps its cookie in HOME, and would otherwise listen on every interface and leave an epmd of its own behind.
  export HOME=$dir ERL_CRASH_DUMP=$dir/crash.dump ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$names
  export ERL_AFLAGS="-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} inet_dist_listen_min $nodes inet_dist_listen_max $nodes"

  trap stop EXIT
  launch epmd
  launch rabbitmq-server
  until listens "$amqp" && listens "$port" && runs; do
    kill -0 "$(cat "$dir/rabbitmq-server.pid")" 2>/dev/null && ((SECONDS < 300)) || fail "the broker did not start: see $dir/broker.log"
    sleep 0.2
  done
  trap - EXIT
  echo "RabbitMQ is at http://127.0.0.1:$port, with AMQP on port $amqp"
}

case ${1:-} in
  start | stop) "$1" ;;
  *) fail "usage: broker.sh start|stop" ;;
esac
