package console

import (
	"testing"
	"time"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 30, 0, 0, time.FixedZone("east", 3600))
	for text, want := range map[string]string{
		"90m": "2026-03-02T07:00:00Z", "03:00": "2026-03-02T02:00:00Z", "23:15:30": "2026-03-01T22:15:30Z",
		"2026-02-01 03:00": "2026-02-01T02:00:00Z", "2026-02-01T03:00:00Z": "2026-02-01T03:00:00Z", "2026-02-01": "2026-01-31T23:00:00Z",
	} {
		if got, err := ParseTime(text, now); err != nil || got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%s is %v, %v; want %s", text, got.UTC(), err, want)
		}
	}
	for _, text := range []string{"", "-1h", "25:00", "yesterday"} {
		if got, err := ParseTime(text, now); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
}
