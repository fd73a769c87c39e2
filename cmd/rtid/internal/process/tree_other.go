//go:build !unix

package process

import (
	"errors"
	"os"
	"os/exec"
)

type processTree struct{}

func startProcessTree(*exec.Cmd, *os.File) (*processTree, error) {
	return nil, errors.New("starting programs needs Linux or macOS")
}

func (*processTree) terminate() {}
func (*processTree) kill()      {}
func (*processTree) release()   {}
