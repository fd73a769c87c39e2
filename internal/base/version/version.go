// Package version reports the version of this build of rtid.
package version

import (
	"runtime/debug"
	"slices"
)

const module = "github.com/rtid/rtid"

// release is set by a packager whose build has no version control: -ldflags "-X <this package>.release=v1.2.3".
var release string

// String is the module's version, which names the commit unless that is a release.
func String() string {
	info, ok := debug.ReadBuildInfo()
	if release != "" {
		return release
	} else if !ok {
		return "(devel)"
	}
	modules := append([]*debug.Module{&info.Main}, info.Deps...)
	if i := slices.IndexFunc(modules, func(m *debug.Module) bool { return m.Path == module && m.Version != "" }); i >= 0 {
		return modules[i].Version
	}
	return "(devel)"
}
