package main

import (
	"crypto/md5"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var (
	// debianArchitectures has the platforms that get a package.
	debianArchitectures = map[platform]string{"linux/amd64": "amd64", "linux/arm64": "arm64"}
	debianScripts       = []string{"postinst", "prerm", "postrm"}
)

// packDebian moves the files to /usr of a package, and returns its name.
func (r *release) packDebian(files string, p platform) (string, error) {
	t := &tree{dir: files + "-debian"}
	t.setError(os.Mkdir(t.dir, 0o755))
	t.setError(os.Rename(files, filepath.Join(t.dir, "usr")))
	t.copy("usr/"+docDirectory+"copyright", "LICENSE")
	sums, sizeKiB := computeChecksumsAndSize(t)
	t.write("DEBIAN/md5sums", sums)
	t.write("DEBIAN/control", r.formatControlFile(t, p, sizeKiB))
	for _, script := range debianScripts {
		t.copy("DEBIAN/"+script, "deploy/debian/"+script)
	}
	t.setError(setModes(t.dir))
	if t.err != nil {
		return "", t.err
	}
	name := fmt.Sprintf("rtid_%s_%s.deb", r.getDebianVersion(), debianArchitectures[p])
	_, err := runCommand(exec.Command("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", t.dir, filepath.Join(r.outputDirectory, name)),
		fmt.Sprint("SOURCE_DATE_EPOCH=", r.time.Unix()))
	return name, err
}

func (r *release) formatControlFile(t *tree, p platform, sizeKiB int) string {
	fields := fmt.Sprintf("Version: %s\nArchitecture: %s\nMaintainer: %s\nInstalled-Size: %d\n",
		r.getDebianVersion(), debianArchitectures[p], r.maintainer, sizeKiB)
	if p == equipmentPlatform {
		fields += fmt.Sprintf("Depends: libc6 (>= %s)\nRecommends: gcc | c-compiler, libc6-dev\n",
			t.recordError(findMinGlibcVersion(filepath.Join(t.dir, "usr/lib/rtid/librtid.so"))))
	}
	return strings.Replace(t.recordError(readText("deploy/debian/control")), "Description:", fields+"Description:", 1)
}

// computeChecksumsAndSize returns the checksums that dpkg --verify reads, and the size.
func computeChecksumsAndSize(t *tree) (sums string, sizeKiB int) {
	err := fs.WalkDir(os.DirFS(t.dir), "usr", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content := t.recordError(readText(filepath.Join(t.dir, name)))
			sums += fmt.Sprintf("%x  %s\n", md5.Sum([]byte(content)), name)
			sizeKiB += len(content)/1024 + 1
		}
		return err
	})
	return t.recordError(sums, err), sizeKiB
}

// findMinGlibcVersion returns the newest glibc version among the library's imported symbols.
func findMinGlibcVersion(library string) (string, error) {
	file, err := elf.Open(library)
	if err != nil {
		return "", err
	}
	defer file.Close()
	symbols, err := file.ImportedSymbols()
	newest := 0
	for _, symbol := range symbols {
		var minor int
		if _, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor); err == nil {
			newest = max(newest, minor)
		}
	}
	return fmt.Sprint("2.", newest), err
}
