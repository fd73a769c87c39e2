package stall

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/timesync"
)

// FormatTime converts t to its display form.
func FormatTime(t timesync.Time) *adminpb.Time {
	result := &adminpb.Time{Seconds: t.Float64(), Text: t.String() + "s"}
	if t.Kind() == timesync.IntegerTime {
		result.Seconds, result.Text = t.Duration().Seconds(), formatSeconds(t.Duration())
	}
	if t == t.Kind().Final() {
		result.Text = "final"
	}
	return result
}

// formatSeconds is exact, and has no minutes or hours, so that times are easy to compare.
func formatSeconds(d time.Duration) string {
	if d < time.Second {
		return d.String()
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", d/time.Second, d%time.Second), "0"), ".") + "s"
}

// ParseTime reads a duration such as 1.5s, or a bare logical time.
func ParseTime(text string, kind timesync.Kind) (timesync.Time, error) {
	t := timesync.Never
	if x, err := strconv.ParseFloat(strings.TrimSuffix(text, "s"), 64); err == nil && kind == timesync.FloatTime {
		t = timesync.Float(x)
	} else if d, err := time.ParseDuration(text); err == nil {
		t = kind.FromDuration(d)
	} else if n, err := strconv.ParseUint(text, 10, 63); err == nil {
		t = timesync.Time(n)
	}
	if t == timesync.Never {
		return t, fmt.Errorf("%.64q is no time: give a duration such as 1.5s, or a value of %v", text, kind)
	}
	return t, nil
}
