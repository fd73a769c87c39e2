source "$(dirname "$0")/common.sh"

# dpkg changes only copies, and finds no systemd to talk to.
mount -t tmpfs run /run
for dir in /usr /etc /var/lib /var/log /var/cache; do
	mkdir -p "upper$dir" "scratch$dir"
	mount -t overlay -o "lowerdir=$dir,upperdir=$work/upper$dir,workdir=$work/scratch$dir" copy "$dir"
done

# Small images tell dpkg to leave documents out. Indexing manual pages and lists of packages would only take time.
rm -rf /etc/dpkg/dpkg.cfg.d/* /var/lib/man-db/auto-update /var/lib/apt/lists/*
(cd "$dist" && sh -ec "$install_commands")
test -z "$(dpkg --verify rtid)"
check_files /usr
if command -v systemd-sysusers; then getent group rtid; fi
if command -v systemd-analyze; then systemd-analyze verify /usr/lib/systemd/system/rtid.service; fi

dpkg --purge rtid
test ! -e /usr/bin/rtid -a ! -e /usr/lib/rtid
