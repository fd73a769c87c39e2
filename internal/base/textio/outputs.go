package textio

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// CheckOutputs rejects an output path that would overwrite an input or another output. An empty path means no file.
func CheckOutputs(inputs []string, outputs ...string) error {
	for i, output := range outputs {
		if slices.ContainsFunc(slices.Concat(inputs, outputs[:i]), func(other string) bool { return isSameFile(output, other) }) {
			return fmt.Errorf("%s is named twice: give each output a file of its own", output)
		}
	}
	return nil
}

func isSameFile(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	if errFirst == nil && errSecond == nil {
		return os.SameFile(first, second)
	}
	// Files that do not exist yet are the same if their base names and directories are.
	return filepath.Base(a) == filepath.Base(b) && (a == b || isSameFile(filepath.Dir(a), filepath.Dir(b)))
}
