//go:build unix && !linux

package process

import "os/exec"

// treeTag is a no-op on this platform, so a descendant that leaves its process group is not killed.
type treeTag struct{}

func newTreeTag() treeTag                       { return treeTag{} }
func clearTreeTag(int)                          {}
func (treeTag) startTagged(cmd *exec.Cmd) error { return cmd.Start() }
func (treeTag) buildKillScript() string         { return "" }
func (treeTag) killTagged()                     {}
