package fomgen_test

import (
	"bytes"
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rtid/rtid/cmd/rtid/internal/fomgen"
	"github.com/rtid/rtid/rti/fom"
	. "github.com/rtid/rtid/test/testutil"
)

func generateFile(t *testing.T, pkg string, patterns ...string) fomgen.File {
	t.Helper()
	var modules []*fom.Module
	for _, pattern := range patterns {
		paths := Must(filepath.Glob(pattern))
		if paths == nil {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			modules = append(modules, Must(fom.Parse(path, Must(os.ReadFile(path)))))
		}
	}
	file := Must(fomgen.Generate(Must(fom.New(modules...)), pkg))
	if !bytes.Equal(Must(format.Source(file.Source)), file.Source) {
		t.Error("gofmt would change the code")
	}
	return file
}

var dataTypeComment = regexp.MustCompile(`(?m)^// (\S+) is a data type`)

// runGenerated builds generated code, round-trips every data type in it, and runs the statements.
func runGenerated(t *testing.T, file fomgen.File, statements string) {
	t.Helper()
	for _, match := range dataTypeComment.FindAllSubmatch(file.Source, -1) {
		statements += fmt.Sprintf("\nroundTrip[%s]()", match[1])
	}
	dir, args := t.TempDir(), []string{"run", "-gcflags=-N -l"}
	for name, source := range map[string][]byte{
		"model.go":  file.Source,
		"driver.go": Must(os.ReadFile("testdata/driver.go")),
		"main.go":   []byte("package main\nfunc main() {\n" + statements + "\n}"),
	} {
		args = append(args, filepath.Join(dir, name))
		if err := os.WriteFile(filepath.Join(dir, name), source, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%.3000s", err, output)
	}
	t.Logf("%d data types, %d warnings", strings.Count(statements, "roundTrip"), len(file.Warnings))
}

func TestFleetIsUpToDate(t *testing.T) {
	file := generateFile(t, "fleet", "../../../../test/fleet/fleet.xml")
	if !bytes.Equal(file.Source, Must(os.ReadFile("../../../../test/fleet/fleet.go"))) || file.Warnings != nil {
		t.Errorf("run go generate ./test/fleet; warnings: %q", file.Warnings)
	}
}

func TestEdgeCaseModelCompilesWithoutCodeInjection(t *testing.T) {
	file := generateFile(t, "main", "testdata/awkward.xml")
	if found := regexp.MustCompile(`(?m)^\s*(//\S|// \+build|func init|var )|\x{202E}`).Find(file.Source); found != nil {
		t.Errorf("the code has %q", found)
	}
	runGenerated(t, file, `expect(Maybe{Is: true, Is_2: Grid{{1, -2}}}, "00000001 0100 feff 0000 0000 0000 0000")
		expect(Letters_High, "48")
		expect(Words_Quote, "00000005 222b782b22")
		_, _, _, _ = TypeObject{}, TypeInteraction{}, Type_Twin{}, Twin{}`)
	warnings := strings.Join(file.Warnings, "\n")
	for _, expected := range []string{
		"Nowhere stays raw bytes: no module", "Self stays raw bytes: it contains itself", "Odd stays raw bytes: Go has no",
		"Vast stays raw bytes: it is larger", "Sneaky stays raw", "Opens stays raw bytes: nothing tells", "Loop stays raw",
		"Loops stays raw bytes: its part Loop", "Custom stays raw bytes: its encoding", "Middle stays raw bytes: nothing tells",
		"enumerator Huge", "enumerator Code", "alternative Late", "member -",
	} {
		if !strings.Contains(warnings, expected) {
			t.Errorf("no warning has %q:\n%s", expected, warnings)
		}
	}
}

func TestRejectsOversizedModelAndInvalidPackage(t *testing.T) {
	var getFields, subclasses strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&getFields, "(attribute A%d)", i)
		fmt.Fprintf(&subclasses, "(class C%d)", i)
	}
	wide := Must(fom.Parse("wide", []byte("(FED (objects (class Base "+getFields.String()+subclasses.String()+")))")))
	for pkg, expected := range map[string]string{"wide": "limit of 32 MiB", "func": "cannot name", "a;b": "cannot name"} {
		if _, err := fomgen.Generate(Must(fom.New(wide)), pkg); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", pkg, err, expected)
		}
	}
}

func getPublicFOMPath(t *testing.T, pattern string) string {
	dir := os.Getenv("RTID_TEST_FOMS")
	if dir == "" {
		t.Skip("set RTID_TEST_FOMS to the folder of public object models")
	}
	return filepath.Join(dir, pattern)
}

func runWithoutWarnings(t *testing.T, statements string, patterns ...string) {
	file := generateFile(t, "main", patterns...)
	if file.Warnings != nil {
		t.Errorf("warnings: %q", file.Warnings)
	}
	runGenerated(t, file, statements)
}

func TestRPR(t *testing.T) {
	runWithoutWarnings(t, `
		expect(EntityTypeStruct{1, 2, 225, 1, 3, 4, 0}, "01 02 00e1 01 03 04 00")
		expect(RTIobjectIdArray{"a", "bc"}, "00000002 6100 626300")
		expect(SpatialVariantStruct{
			DeadReckoningAlgorithm: DeadReckoningAlgorithmEnum8_Static,
			SpatialStatic: SpatialStaticStruct{WorldLocationStruct{X: 1}, RPRboolean_True, OrientationStruct{Phi: 1}},
		}, "01 00000000000000 3ff0000000000000 0000000000000000 0000000000000000 01 000000 00000000 00000000 3f800000")
		expect(AttributeValuePairStruct{AttributeHandle: 1, NumberOfBytes_A_Value: OctetArray{9}}, "00000001 00000001 09 000000")
		expect(EnvironmentRecVariantStruct{Type: EnvironmentRecordTypeEnum32_PointRecord1Type},
			"000a0000 00000018 0000000000000000 0000000000000000 0000000000000000")
		expect(UnsignedInteger32LengthlessArray{1, 1<<32 - 1}, "00000001 ffffffff")
		_, _ = Aircraft{}.Spatial, WeaponFire{}.FiringLocation`,
		getPublicFOMPath(t, "ivct-framework/RPR_FOM_v2.0_1516-2010.xml"))
}

func TestSpaceFOM(t *testing.T) {
	runWithoutWarnings(t, `
		expect(PositionVector{1}, "000000000000f03f 0000000000000000 0000000000000000")
		expect(MTRMode_MTR_GOTO_FREEZE, "0300")
		_ = PhysicalEntity{}.State`,
		getPublicFOMPath(t, "nasa-trickhla/SISO_SpaceFOM_*.xml"))
}

func TestNETNOnRPRModules(t *testing.T) {
	runGenerated(t, generateFile(t, "main", getPublicFOMPath(t, "openlvc-disco/RPR-*.xml"), getPublicFOMPath(t, "nato-netn-fom/NETN-[A-LO-T]*.xml")), "")
}
