package simstudy

import (
	"errors"
	"io/fs"
	"os"

	"github.com/rtid/rtid/internal/base/textio"
)

// Files names the output files of a report. An empty name disables that output.
type Files struct{ Runs, Survivors, Chart, Mapping string }

// CheckWritable checks before a study that the files can be written, without modifying them.
func (f Files) CheckWritable(inputs ...string) error {
	outputs := []string{f.Runs, f.Survivors, f.Chart, f.Mapping}
	err := textio.CheckOutputs(inputs, outputs...)
	for _, name := range outputs {
		if name != "" {
			err = errors.Join(err, checkWritable(name))
		}
	}
	return err
}

// checkWritable does not open pipes and devices, since their reader would see the close as end of file.
func checkWritable(name string) error {
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil
	}
	flags := os.O_WRONLY
	if errors.Is(err, fs.ErrNotExist) {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := os.OpenFile(name, flags, 0o666)
	if err != nil {
		return err
	}
	err = file.Close()
	if flags&os.O_CREATE != 0 {
		err = os.Remove(name)
	}
	return err
}

// Write writes the report.
func (f Files) Write(r Report) error {
	return errors.Join(writeOutput(f.Runs, r.formatRunsCSV), writeOutput(f.Survivors, r.formatSurvivorsCSV), writeOutput(f.Chart, r.Chart))
}

func writeOutput(name string, content func() []byte) error {
	if name == "" {
		return nil
	}
	return os.WriteFile(name, content(), 0o666)
}
