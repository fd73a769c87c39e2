package federationfile

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// dateTimeSeparator matches the space before the time of day. If that space were dropped, "2031-05-1 18:30" would parse as the 11th.
var dateTimeSeparator = regexp.MustCompile(`(\d) +(\d)`)

// The layouts of a date without spaces, and with "-" for "/".
var (
	unambiguousLayouts = []string{
		"2006-1-2", "2006.1.2", "2Jan2006", "2January2006", "2.Jan2006", "2.January2006", "2-Jan-2006", "2-January-2006",
		"Jan2,2006", "January2,2006",
	}
	dayFirstLayouts   = []string{"2-1-2006", "2.1.2006"}
	monthFirstLayouts = []string{"1-2-2006", "1.2.2006"}
)

// parseDate interprets a date without a zone as UTC, so that a file means the same on every host.
// A date that changes when day and month are swapped is rejected.
func parseDate(text string) (time.Time, error) {
	compact := strings.NewReplacer("UTC", "Z", " ", "", "/", "-").Replace(dateTimeSeparator.ReplaceAllString(strings.ToUpper(text), "${1}T$2"))
	dayFirst, monthFirst := matchDate(compact, dayFirstLayouts), matchDate(compact, monthFirstLayouts)
	if !dayFirst.IsZero() && !monthFirst.IsZero() && !dayFirst.Equal(monthFirst) {
		return time.Time{}, fmt.Errorf("%.60q is ambiguous: write %s for %s, or %s for %s", text,
			dayFirst.Format(time.DateOnly), dayFirst.Format("2 January"), monthFirst.Format(time.DateOnly), monthFirst.Format("2 January"))
	}
	date := cmp.Or(matchDate(compact, unambiguousLayouts), dayFirst, monthFirst)
	if date.IsZero() {
		return date, fmt.Errorf("%.60q is not a date such as 2031-05-17, 2031-05-17 08:30 or 2031-05-17T08:30:00+02:00", text)
	}
	return date.UTC(), nil
}

// matchDate returns the zero time unless text has one of the layouts, with an optional time of day and zone.
func matchDate(text string, layouts []string) time.Time {
	for _, dateLayout := range layouts {
		for _, timeLayout := range []string{"", "T15:04", "T15:04:05", "T3:04PM", "T3:04:05PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700"} {
				if date, err := time.Parse(dateLayout+timeLayout+zone, text); err == nil {
					return date
				}
			}
		}
	}
	return time.Time{}
}
