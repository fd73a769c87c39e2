source "$(dirname "$0")/common.sh"
module=github.com/rtid/rtid

# The checkout may be shallow, or have changes, so the clone is made of its files.
git init -q --bare src/rtid
ln -s src/rtid clone
git -C "$checkout" ls-files -z --cached --others --exclude-standard |
	git -C "$checkout" --git-dir="$work/clone" --work-tree=. update-index -z --add --remove --stdin
git --git-dir=clone --work-tree="$checkout" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm files
git --git-dir=clone tag --no-sign v0.1.0

# Other modules come from this machine's cache into one that goes away. The settings of a release reuse its compiled packages.
export GOPROXY=file://$(go env GOMODCACHE)/cache/download GOSUMDB=off GOCACHE=$(go env GOCACHE)
export HOME=$work GOMODCACHE=$work/modules GOBIN=$work/bin GOFLAGS=-trimpath CGO_ENABLED=0
export GIT_CONFIG_GLOBAL=$work/.gitconfig GIT_ALLOW_PROTOCOL=file
eval "$install_commands"
run_as_user "$GOBIN/rtid" version | grep -F 'rtid v0.1.0,'
check_demo "$GOBIN/rtid"

mkdir importer
cd importer
cp "$checkout/deploy/release/testdata/importer.go" .
go mod init importer
go get $module@latest
go build -mod=mod
echo "{step: 1s, until: 2s, federates: [{name: importer, command: [$PWD/importer]}]}" >../home/importer.yaml
run_as_user "$GOBIN/rtid" run importer.yaml | grep 'importer | at 1s: 3 events'
