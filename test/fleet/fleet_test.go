package fleet_test

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/rtid/rtid/federate/encoding"
	"github.com/rtid/rtid/test/fleet"
)

func TestKnownBytes(t *testing.T) {
	for text, value := range map[string]any{
		"3ff0000000000000 c000000000000000": &fleet.Position{1, -2},
		"00000003 00000000  02 000000 00000004 0000803f 00000000  00 000000 00000000  04 000000 00000005 00000001 61": &fleet.Manifest{
			{Kind: fleet.Kind_Ore, Weight: 1}, {Kind: fleet.Kind_Empty}, {Kind: fleet.Kind_Cars, Label: "a"},
		},
		"6100 0000 07 000000 ee6b2800 00000008 3ff0000000000000": &fleet.Log{
			Keeper: "a", Page: 7, Readings: fleet.Readings{{Sensor: fleet.Sensor_Depth, Depth: 1}},
		},
	} {
		data, err := encoding.Marshal(value)
		if err != nil || hex.EncodeToString(data) != strings.ReplaceAll(text, " ", "") {
			t.Errorf("got %x, %v; expected %s", data, err, text)
		}
		decoded := reflect.New(reflect.TypeOf(value).Elem()).Interface()
		if err := encoding.Unmarshal(data, decoded); err != nil || !reflect.DeepEqual(decoded, value) {
			t.Errorf("got %v, %v; expected %v", decoded, err, value)
		}
	}
}

func TestEnumeratorsPrintNames(t *testing.T) {
	if got := fmt.Sprint(fleet.Kind_Coal, fleet.Kind(9)); got != "Coal 9" {
		t.Error(got)
	}
}
