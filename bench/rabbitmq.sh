# shellcheck shell=bash
# Runs Debian's RabbitMQ on loopback from a directory of its own. Its packages are unpacked and not
# installed, because installing them starts services that listen on every interface.

rabbitmq_pids=()

unpack_rabbitmq() {
  local root=$1 package
  echo "Unpacking RabbitMQ and Erlang into $root"
  rm -rf "$root" "$root.partial"
  mkdir -p "$root.partial"
  (
    cd "$root.partial" || exit
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download rabbitmq-server \
      erlang-{asn1,base,crypto,eldap,inets,mnesia,os-mon,parsetools,public-key} \
      erlang-{runtime-tools,ssl,syntax-tools,tools,xmerl} || exit
    for package in *.deb; do
      dpkg-deb --extract "$package" . && rm "$package" || exit
    done
    # shellcheck disable=SC2016  # The variable is the launcher's to expand.
    sed -i 's|ROOTDIR="\?/usr/lib/erlang"\?$|ROOTDIR=$ERL_ROOTDIR|' usr/lib/erlang/bin/erl
  ) && mv "$root.partial" "$root"
}

# start_rabbitmq ROOT STATE: sets $rabbitmq_port and writes STATE/pid. ROOT keeps the programs
# between runs.
start_rabbitmq() {
  local root=$1 state=$2 epmd_port node_port
  [[ -d $root ]] || unpack_rabbitmq "$root" || return
  # Below the ports that the kernel hands out, so that no connection takes one in the meantime.
  # Python must have exited, and so let go of them, before epmd starts.
  read -r rabbitmq_port epmd_port node_port <<<"$(python3 -c '
import contextlib, random, socket
held = []
while len(held) < 3:
    with contextlib.suppress(OSError):
        held.append(socket.create_server(("127.0.0.1", random.randrange(20000, 32000))))
print(*(listener.getsockname()[1] for listener in held))')"

  echo "listeners.tcp.default = 127.0.0.1:$rabbitmq_port" >"$state/rabbitmq.conf"
  local private=(env -i LANG=C.UTF-8 "HOME=$state" "PATH=$root/usr/lib/erlang/bin:/usr/bin:/bin"
    "ERL_ROOTDIR=$root/usr/lib/erlang" ERL_EPMD_ADDRESS=127.0.0.1 "ERL_EPMD_PORT=$epmd_port"
    'ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}'
    RABBITMQ_NODENAME=bench@localhost "RABBITMQ_DIST_PORT=$node_port"
    "RABBITMQ_CONF_ENV_FILE=$state/env.conf" "RABBITMQ_CONFIG_FILE=$state/rabbitmq.conf"
    "RABBITMQ_ADVANCED_CONFIG_FILE=$state/advanced.config"
    "RABBITMQ_ENABLED_PLUGINS_FILE=$state/plugins" "RABBITMQ_MNESIA_BASE=$state/data"
    "RABBITMQ_LOG_BASE=$state/logs" "RABBITMQ_PID_FILE=$state/pid")
  "${private[@]}" epmd >"$state/epmd.log" 2>&1 &
  rabbitmq_pids=($!)
  "${private[@]}" "$root"/usr/lib/rabbitmq/lib/rabbitmq_server-*/sbin/rabbitmq-server \
    >"$state/server.log" 2>&1 &
  rabbitmq_pids=($! "${rabbitmq_pids[@]}")

  local deadline=$((SECONDS + 90))
  until grep -qs 'Starting broker.*completed' "$state/server.log"; do
    if ((SECONDS > deadline)) || ! kill -0 "${rabbitmq_pids[0]}" 2>/dev/null; then
      tail -n 20 "$state/server.log" >&2
      return 1
    fi
    sleep 0.2
  done
}

stop_rabbitmq() {
  local pid
  for pid in "${rabbitmq_pids[@]}"; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" || true
  done
  rabbitmq_pids=()
}
