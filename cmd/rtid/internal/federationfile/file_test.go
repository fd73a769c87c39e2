package federationfile

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
	"github.com/rtid/rtid/shmadapter"
)

const sampleFile = `name: yard
step: 10ms
until: 800s
equipment:
  - name: radar
    group: A
    address: 127.0.1.1
    command: [./radar, --rate, 010, ""]
    handshake: true
    env: {SITE: Orléans}
  - name: post
    group: C
    address: 127.0.2.1
    command: ./post
    handshake: true
    period: 25ms
    dir: ..
federates:
  - name: target
    address: 127.0.3.1
    command: [./target]
`

func writeFile(t testing.TB, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func loadText(t testing.TB, text string) (*File, error) {
	t.Helper()
	writeFile(t, "f.yaml", text)
	return Load("f.yaml")
}

func mustLoad(t testing.TB, text string) *File {
	t.Helper()
	file, err := loadText(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func editSampleFile(before, after string) string {
	return strings.Replace(sampleFile, before, after, 1)
}

func TestReadsEveryKeyAndFillsInDefaults(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	got := mustLoad(t, sampleFile)
	expected := &File{
		Name: "yard",
		Network: shmadapter.Network{
			Latency: 10 * time.Millisecond, Until: 800 * time.Second, Timeout: shmadapter.DefaultTimeout,
			Programs: []shmadapter.Program{
				{Name: "radar", Group: "A", Address: netip.MustParseAddr("127.0.1.1"), Period: 10 * time.Millisecond, Handshake: true},
				{Name: "post", Group: "C", Address: netip.MustParseAddr("127.0.2.1"), Period: 25 * time.Millisecond, Handshake: true},
			},
			Outside: []netip.Addr{netip.MustParseAddr("127.0.3.1")},
		},
		Equipment: []Process{
			{Name: "radar", Command: []string{"./radar", "--rate", "010", ""}, Env: []string{"SITE=Orléans"}, Dir: dir, Location: "f.yaml:8"},
			{Name: "post", Command: []string{"./post"}, Dir: filepath.Dir(dir), Location: "f.yaml:14"},
		},
		Federates: []Federate{{Process{Name: "target", Command: []string{"./target"}, Dir: dir, Location: "f.yaml:21"}, 10 * time.Millisecond}},
		Modules:   got.Modules[:1],
		step:      10 * time.Millisecond,
	}
	if !reflect.DeepEqual(got, expected) || !strings.Contains(string(got.Modules[0].Content), "C_Inter") {
		t.Errorf("got  %+v\nexpected %+v", got, expected)
	}

	writeFile(t, "car.fed", "(FED (objects (class ObjectRoot (class Car))))")
	got = mustLoad(t, editSampleFile("name: yard", "latency: 1ms\ntick: 100us\ntimeout: none\nmodules: [car.fed]"))
	if n := got.Network; got.Name != "f" || n.Latency != time.Millisecond || n.Tick != 100*time.Microsecond || n.Timeout >= 0 || got.Modules[1].Name != "car.fed" {
		t.Errorf("got %+v", got)
	}
}

func TestStartSeedAndUnmodifiedPrograms(t *testing.T) {
	t.Chdir(t.TempDir())
	morning := time.Date(2031, time.May, 17, 8, 30, 0, 0, time.UTC)
	for text, expected := range map[string]time.Time{
		"2031-05-17": morning.Truncate(24 * time.Hour), "2031-05-17 08:30": morning, "2031-05-17 08:30:00 UTC": morning,
		"2031-05-17T10:30:00+02:00": morning, "2031-05-17t08:30:00.5z": morning.Add(time.Second / 2),
		"2031/05/17 08:30": morning, "17 May 2031 08:30": morning, "May 17, 2031 8:30": morning, "17 October 2031 08:30": morning.AddDate(0, 5, 0),
		"17.05.2031": morning.Truncate(24 * time.Hour), "17/05/2031 08:30": morning, "5/17/2031 8:30 AM": morning, "17-May-2031 08:30": morning,
		"5/17/2031 8:30 pm": morning.Add(12 * time.Hour), "05.05.2031 08:30": morning.AddDate(0, 0, -12), "2031-5-1 18:30": morning.Add(-374 * time.Hour),
	} {
		n := mustLoad(t, editSampleFile("    handshake: true\n", "")+"seed: 42\nstart: "+text).Network
		if !n.Start.Equal(expected) || n.Seed != 42 || n.Programs[0].Handshake {
			t.Errorf("%s: got %+v", text, n)
		}
	}
}

func TestEncodingAndFormattingVariantsParseIdentically(t *testing.T) {
	t.Chdir(t.TempDir())
	windows := strings.ReplaceAll(sampleFile, "\n", "\r\n")
	encode := func(e encoding.Encoding) string {
		text, _ := e.NewEncoder().String(windows)
		return text
	}
	expected := mustLoad(t, sampleFile)
	for name, text := range map[string]string{
		"CRLF":           windows,
		"CR":             strings.ReplaceAll(sampleFile, "\n", "\r"),
		"UTF-8 mark":     encode(unicode.UTF8BOM),
		"UTF-16LE":       encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":       encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"Windows-1252":   encode(charmap.Windows1252),
		"capitals":       strings.NewReplacer("step: 10ms", "Step: 10 MS", "handshake: true", "HANDSHAKE: Yes").Replace(sampleFile),
		"pasted":         strings.NewReplacer("  ", "\u00A0\u00A0", "name: ", "name:\u00A0").Replace(sampleFile),
		"no last break":  strings.TrimSpace(sampleFile),
		"empty document": sampleFile + "---\n",
	} {
		if got, err := loadText(t, text); err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	t.Chdir(t.TempDir())
	file := mustLoad(t, `step: 1s
until: 2s
federates:
  - &first {name: a, command: [x], period: 3s, env: &env {A: 1, B: 2}}
  - name: b
    env: {B: 3, <<: *env}
    <<: [{period: 4s}, *first]
`)
	b := file.Federates[1]
	if b.Name != "b" || b.Command[0] != "x" || b.Period != 4*time.Second || strings.Join(b.Env, " ") != "A=1 B=2 B=3" {
		t.Errorf("got %+v", b)
	}
}

func TestYAML12AndJSONEscapes(t *testing.T) {
	t.Chdir(t.TempDir())
	file := mustLoad(t, `# generated
%YAML 1.2
---
step: 1s
until: 2s
federates:
  - name: a
    command: &command ["\/bin\/sed", s/\/x//, 's/\/y//', "\\/", "\\\/", "\ud83d\uDE80\u00e9", \ud83d\ude80, null]
  - {"name":"b\/c","command":*command}
`)
	expected := []string{"/bin/sed", `s/\/x//`, `s/\/y//`, `\/`, `\/`, "🚀é", `\ud83d\ude80`, "null"}
	if b := file.Federates[1]; b.Name != "b/c" || !slices.Equal(b.Command, expected) {
		t.Errorf("got %q with %q; expected %q", b.Name, b.Command, expected)
	}
}

func TestNullKeyUsesDefault(t *testing.T) {
	t.Chdir(t.TempDir())
	const required = "step: 1s\nuntil: 2s\nfederates: [{name: a, command: x%s}]\n"
	expected := mustLoad(t, fmt.Sprintf(required, ""))
	got := mustLoad(t, fmt.Sprintf(required, ", env: null, dir: NULL, period: ~, <<: {period: 5s}")+
		"name: null\nseed: Null\nstart: ~\nlatency: null\nequipment: null\nmodules: ~\n")
	if !reflect.DeepEqual(got, expected) {
		t.Errorf("got %+v; expected %+v", got, expected)
	}
}

func buildAliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return bomb
}

func buildLargeFile(programCount int) string {
	var text strings.Builder
	text.WriteString("step: 1s\nuntil: 1s\nequipment:\n")
	for i := range programCount {
		fmt.Fprintf(&text, "  - {name: p%d, group: G%d, address: 127.1.%d.1, command: x, handshake: true}\n", i, i%10, i%10)
	}
	return text.String()
}

func TestErrorsReportFileLineAndCause(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "bad.fed", "(FED\n(objects")
	for text, expected := range map[string]string{
		"# nothing\n":                                            `1: the file is empty`,
		"- a\n":                                                  `1: a federation must be`,
		"step: 1s\nuntil: 1s\nequipment:\n":                      `1: there is nothing to run`,
		sampleFile + "---\nname: other\n":                        `23: a second YAML document`,
		editSampleFile("until", "unitl"):                         `3: a federation has no key "unitl"; its keys are name, step, until`,
		editSampleFile("    period", "    peroid"):               `16: a program has no key "peroid"`,
		editSampleFile("until: 800s\n", ""):                      `1: a federation needs the key "until"`,
		editSampleFile("    group: C\n", ""):                     `11: a program needs the key "group"`,
		editSampleFile("until", "STEP"):                          `3: "step" is already set on line 2`,
		editSampleFile("800s", "800"):                            `3: until: "800" is not a time above zero with a unit`,
		editSampleFile("800s", ""):                               `3: until: it has no value`,
		editSampleFile("800s", "[1s]"):                           `3: until: expected a single value`,
		editSampleFile("800s", "900000h"):                        `3: until is 900000h0m0s, but must be`,
		editSampleFile("10ms", "900000h"):                        `2: latency is 900000h0m0s, but must be`,
		editSampleFile("25ms", "-25ms"):                          `16: period: "-25ms" is not a time`,
		editSampleFile("127.0.2.1", "127.0.2.1:80"):              `13: address: "127.0.2.1:80" is not an IPv4 address`,
		editSampleFile("127.0.2.1", "127.0.1.1"):                 `13: program "post": address 127.0.1.1 is in group A`,
		editSampleFile("127.0.3.1", "224.0.0.1"):                 `20: address 224.0.0.1 is not that of one host`,
		editSampleFile("group: C", "group: a.b"):                 `12: group: group "a.b" cannot name`,
		editSampleFile("name: target", "name: post"):             `19: the name "post" is already used on line 11`,
		editSampleFile("name: target", "name: group C"):          `19: rtid itself joins as "group C"`,
		editSampleFile("name: target", `name: "\e[2J"`):          `19: name: .*"\\x1b\[2J" has a control character`,
		editSampleFile("./post", "./post --fast"):                `14: command: no shell splits it`,
		sampleFile + "start: 05/06/2031":                         `22: start: "05/06/2031" is ambiguous: write 2031-06-05 for 5 June, or 2031-05-06 for 6 May`,
		sampleFile + "start: 1.2.2031 08:30":                     `22: start: "1.2.2031 08:30" is ambiguous`,
		sampleFile + "start: 31/04/2031":                         `22: start: "31/04/2031" is not a date`,
		sampleFile + "start: 17/05/31":                           `22: start: "17/05/31" is not a date`,
		editSampleFile("group: C", "group: null"):                `12: group: null means no value; for the text, write "null"`,
		editSampleFile("./post", "~"):                            `14: command: it names no program`,
		editSampleFile("./post", `"\ud83d"`):                     `14: this is not YAML: found invalid Unicode`,
		"%YAML 2.0\n---\n" + sampleFile:                          `1: this is not YAML: found incompatible YAML document`,
		"%YAML 1.2\n---\n" + editSampleFile("./post", "*absent"): `16: this is not YAML: unknown anchor`,
		sampleFile + "start: 1969-12-31":                         `22: start is in the year 1969`,
		sampleFile + "seed: -1":                                  `22: seed: "-1" is not a whole number`,
		editSampleFile("./post", "[]"):                           `14: command: it names no program`,
		editSampleFile("handshake: true", "handshake: maybe"):    `9: handshake: "maybe" is neither`,
		editSampleFile("{SITE: Orléans}", "[SITE=x]"):            "10: env: expected `key: value` lines",
		editSampleFile("SITE", "A=B"):                            `10: "A=B" cannot name an environment variable`,
		editSampleFile("dir: ..", "dir: absent"):                 `17: dir: there is no folder ".*absent"`,
		editSampleFile("  - name: target", "    name: target"):   `18: federates: expected a list`,
		sampleFile + "modules:\n  - absent.xml\n":                `23: open .*absent.xml: no such file`,
		sampleFile + "modules: [bad.fed]\n":                      `22: bad.fed:2: the bracket`,
		editSampleFile("    group: C", "\tgroup: C"):             `12: this is not YAML: .*indent with spaces`,
		editSampleFile("    group: C", "   group: C"):            `12: this is not YAML`,
		editSampleFile(`010, ""]`, "010"):                        `8: this is not YAML`,
		editSampleFile("name: yard", "name: 'yard"):              `1: this is not YAML`,
		editSampleFile("./post", "*absent"):                      `14: this is not YAML: unknown anchor`,
		editSampleFile("./post", "./po\x01st"):                   `14: this is not YAML: control characters`,
		"a: &a [*a]\n":                                           `1: values are nested past the limit of 32`,
		strings.Repeat("[", 40) + strings.Repeat("]", 40):        `1: values are nested past the limit of 32`,
		strings.Repeat("[", 500_000):                             `1: values are nested past the limit of 32`,
		buildAliasBomb():                                         `\d+: with its aliases written out, the file is over the limit of 16 MiB`,
		buildLargeFile(maxProcesses + 1):                         `1004: the file is over the limit of 1000 programs`,
	} {
		if _, err := loadText(t, text); err == nil || !regexp.MustCompile(`^f\.yaml:`+expected).MatchString(err.Error()) {
			t.Errorf("got %v; expected f.yaml:%s", err, expected)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	t.Chdir(t.TempDir())
	largest := sampleFile + strings.Repeat("#", yamlfile.MaxYAMLBytes-len(sampleFile))
	mustLoad(t, largest)
	if _, err := loadText(t, largest+"#"); err == nil || err.Error() != "f.yaml is over the limit of 1 MiB" {
		t.Errorf("got %v", err)
	}
}

func FuzzErrorsHaveLineNumber(f *testing.F) {
	f.Add(sampleFile)
	f.Add("a: &a {<<: *a}")
	locationPattern := regexp.MustCompile(`f\.yaml:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join(t.TempDir(), "f.yaml")
		writeFile(t, path, text)
		if _, err := Load(path); err != nil && len(text) <= yamlfile.MaxYAMLBytes && !locationPattern.MatchString(err.Error()) {
			t.Errorf("no line in %q", err)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, size := range []int{10, 100, maxProcesses} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.Chdir(b.TempDir())
			for text := buildLargeFile(size); b.Loop(); {
				mustLoad(b, text)
			}
		})
	}
}
