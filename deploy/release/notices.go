package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesHeader = `rtid contains the following software, unmodified. The source of each module is at
its path and version, as with "go mod download PATH@VERSION".
`

// listFormat gives a line for each package outside this module: its module, the module's directory and the package's directory.
const listFormat = `{{if .Standard}}Go	{{.Root}}	{{.Root}}{{else if not .Module.Main}}{{.Module.Path}}@{{.Module.Version}}	{{.Module.Dir}}	{{.Dir}}{{end}}`

var noticeNamePattern = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-_][\w-]+)?(\.md|\.txt)?$`)

// collectNotices gathers the licences of all that is linked into the binary for p.
func collectNotices(p platform) (string, error) {
	list, err := runCommand(exec.Command("go", "list", "-deps", "-f", listFormat, mainPackage), p.getBuildEnv()...)
	if err != nil {
		return "", err
	}
	paths := map[string]string{} // by title
	for line := range strings.Lines(list) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		module, root, found := fields[0], fields[1], findNoticeFiles(fields[1], fields[2])
		if len(found) == 0 {
			return "", fmt.Errorf("%s has no licence in %s", module, root)
		}
		for _, path := range found {
			paths[module+": "+strings.TrimPrefix(path, root+"/")] = path
		}
	}
	return joinNotices(paths)
}

// findNoticeFiles looks in dir and up to root, since a part of a module may have a licence of its own.
func findNoticeFiles(root, dir string) (paths []string) {
	for ; len(dir) >= len(root); dir = filepath.Dir(dir) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !entry.IsDir() && noticeNamePattern.MatchString(entry.Name()) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

func joinNotices(paths map[string]string) (string, error) {
	all := []byte(noticesHeader)
	for _, title := range slices.Sorted(maps.Keys(paths)) {
		text, err := readText(paths[title])
		if err != nil {
			return "", err
		}
		all = fmt.Appendf(all, "\n==== %s ====\n\n%s", title, text)
	}
	return string(all), nil
}
