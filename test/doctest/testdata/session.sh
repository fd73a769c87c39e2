# The shell in which a page's commands run, as the first process of new namespaces. $work is an empty directory.
# The functions that take a command take its host or "", its text, and a pattern for each line that it must print.
set -eE
exec 3>&1
timeout_seconds=200 # after which a wait fails with its reason
mount -t tmpfs run /run
mount -t tmpfs work "$work"
mkdir "$work"/{home,tmp,upper,scratch}
export HOME=$work/home TMPDIR=$work/tmp
cd

# rtid demo keeps the files that it finds, so this makes `rtid demo chase` an eighth as long.
mkdir chase
cp "$checkout"/examples/chase/*.[ch] chase
sed 's/^until: .*/until: 100s/' "$checkout/examples/chase/federation.yaml" >chase/federation.yaml

# The prompts one$, two$ and three$ are hosts on an isolated network. They share their files.
declare -A addresses=([one]=192.0.2.1 [two]=192.0.2.2 [three]=192.0.2.3)
ip link set lo up
ip link add hub up type bridge
ip address add 192.0.2.254/24 dev hub

make_host() {
	[[ -z $1 || -e /run/netns/$1 ]] && return
	ip netns add "$1"
	ip link add "$1" up master hub type veth peer name eth0 netns "$1"
	ip -n "$1" address add "${addresses[$1]}/24" dev eth0
	ip -n "$1" link set eth0 up
	ip -n "$1" link set lo up
}

# A page's writes go to a copy. It has the checkout's path, so what is compiled already is not compiled again.
enter_checkout() {
	[[ -e $work/scratch/work ]] ||
		mount -t overlay -o "lowerdir=$checkout,upperdir=$work/upper,workdir=$work/scratch" copy "$checkout"
	cd "$checkout"
}

# A new module gets rtid from the checkout. Tests are not run from within a test, but their packages must be there.
go() {
	case "$*" in
	"mod init "*) command go "$@" && command go mod edit -replace "github.com/rtid/rtid=$checkout" ;;
	"mod tidy") command go mod tidy -e ;; # the tests of other modules may not be in the cache
	"test "*) command go list "$2" ;;
	*) command go "$@" ;;
	esac
}

add_to_file() { printf %s "$2" >>"$1"; }

fail() {
	{
		echo "$location failed: $1"
		tail -n 20 "$work"/*.out
	} >&3
	exit 1
}
trap 'fail "$BASH_COMMAND"' ERR

commands=0
new_output() {
	output=$work/$((++commands)).out
	: >"$output"
}

has_output() {
	local file=$1 pattern
	for pattern in "${@:2}"; do grep -aqxE -- "$pattern" "$file" || return; done
}

require_output() { has_output "$@" || fail "$1 lacks one of: ${*:2}"; }

run() {
	new_output
	eval "$2" >>"$output" 2>&1
	require_output "$output" "${@:3}"
}

run_to_failure() { run "" "if $2; then false; fi" "${@:3}"; }

spawn() {
	make_host "$1"
	new_output
	if [[ $1 ]]; then
		ip netns exec "$1" unshare --uts bash -ec "hostname $1; $2" >>"$output" 2>&1 &
	else
		bash -ec "$2" >>"$output" 2>&1 &
	fi
}

run_in_background() {
	spawn "$@"
	until has_output "$output" "${@:3}"; do
		kill -0 $! || require_output "$output" "${@:3}"
		((SECONDS < timeout_seconds)) || require_output "$output" "${@:3}"
		sleep 0.05
	done
}

# await_output is for a page's own checks of what a command in the background prints later.
await_output() {
	until grep -qF -- "$1" "$work"/*.out; do
		((SECONDS < timeout_seconds))
		sleep 0.05
	done
}

# Commands on hosts run side by side, until their block ends.
started=
start() {
	spawn "$@"
	started+="wait $!; require_output $(printf '%q ' "$output" "${@:3}");"
}

await_started() {
	eval "$started"
	started=
}
