# Each script runs as root in the checkout, in mount and network namespaces of its own. $work is an empty directory.
checkout=$PWD
ip link set lo up
mount -t tmpfs -o mode=755 work "$work"
cd "$work"
install -d -o 65534 home

run_as_user() {
	setpriv --reuid=65534 --regid=65534 --clear-groups env -i -C "$work/home" HOME="$work/home" PATH=/usr/bin:/bin "$@"
}

check_demo() {
	run_as_user "$1" demo | tee demo.out
	grep -q 'target  | caught at 99.45 s' demo.out
	grep -q '^chase: 800 s simulated' demo.out
}

# check_files tests what the archive and the package share, under the prefix $1.
check_files() {
	run_as_user "$1/bin/rtid" version | grep -F "rtid $version,"
	check_demo "$1/bin/rtid"

	echo '{step: 1s, until: 2h, equipment: [{name: p, group: A, address: 127.0.1.1, command: [sh, -c, "sleep 3600; date -u +%R"]}]}' >home/hour.yaml
	run_as_user CC=no-compiler "$1/bin/rtid" run hour.yaml | grep 'p | 01:00'
	test ! -e home/.cache

	grep -q 'Apache License' "$1/share/doc/rtid/LICENSE"
	for notice in 'Go: LICENSE' 'google.golang.org/grpc@.*: NOTICE.txt' 'github.com/klauspost/compress@.*: s2/LICENSE'; do
		grep -q "^==== $notice ====" "$1/share/doc/rtid/THIRD-PARTY-NOTICES"
	done
	bash -n "$1/share/bash-completion/completions/rtid"
	cmp "$1/lib/systemd/system/rtid.service" "$checkout/deploy/systemd/rtid.service"
}
