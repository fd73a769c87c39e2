package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// revision is what git says of a checkout, which may be shallow or have no tags.
type revision struct {
	// version is the commit's tag, such as v1.2.0. For any other commit it is the last
	// tag, a time and a hash, so that later commits sort later: v1.2.0+20310517083000.1a2b3c4d5e6f.
	version string
	time    time.Time
}

func readRevision(dir string) (revision, error) {
	runGit := func(args ...string) (string, error) {
		text, err := runCommand(exec.Command("git", append([]string{"-C", dir}, args...)...))
		return strings.TrimSpace(text), err
	}
	commit, err := runGit("log", "-1", "--no-show-signature", "--format=%ct %H")
	changes, statusErr := runGit("status", "--porcelain", "--untracked-files=no")
	if err := cmp.Or(err, statusErr); err != nil {
		return revision{}, errors.Join(errors.New("the version comes from git, so this needs a checkout"), err)
	}
	var seconds int64
	var hash string
	if _, err := fmt.Sscan(commit, &seconds, &hash); err != nil {
		return revision{}, fmt.Errorf("git described the commit as %q: %w", commit, err)
	}
	r := revision{time: time.Unix(seconds, 0).UTC()}
	// Both fail if there is no such tag.
	r.version, _ = runGit("describe", "--tags", "--match=v[0-9]*", "--exact-match")
	last, _ := runGit("describe", "--tags", "--match=v[0-9]*", "--abbrev=0")
	if r.version == "" || changes != "" {
		r.version = fmt.Sprintf("%s+%s.%.12s", cmp.Or(last, "v0.0.0"), r.time.Format("20060102150405"), hash)
	}
	if changes != "" {
		r.version += ".dirty"
	}
	return r, nil
}

// getDebianVersion sorts v1.0.0-rc1 before v1.0.0, as Go does.
func (r revision) getDebianVersion() string {
	return strings.ReplaceAll(strings.TrimPrefix(r.version, "v"), "-", "~")
}
