package text

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Count writes a number with a noun whose plural ends in s: "1 step", "2 steps".
func Count[N int | float64](n N, noun string) string { return Plural(n, noun, noun+"s") }

// Plural is Count for any other words: "1 try", "2 tries".
func Plural[N int | float64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%v %s", n, many)
}

// List joins names as a sentence does, and counts those past the limit: "a, b and 3 more".
func List(names []string, limit int) string {
	if len(names) > limit {
		names = append(slices.Clone(names[:limit]), fmt.Sprintf("%d more", len(names)-limit))
	}
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// Size writes a number of bytes in binary units: 12 B, 340 KiB, 612 MiB, 1.5 GiB.
func Size(bytes int64) string {
	const kib, mib, gib = 1 << 10, 1 << 20, 1 << 30
	switch n := float64(bytes); {
	case n < kib:
		return fmt.Sprintf("%d B", bytes)
	case n < mib-kib/2:
		return fmt.Sprintf("%.0f KiB", n/kib)
	case n < gib-mib/2:
		return fmt.Sprintf("%.0f MiB", n/mib)
	default:
		return fmt.Sprintf("%.1f GiB", n/gib)
	}
}

// Duration writes a length of time, rounded to what is worth reading: 0.4s, 12.4s, 30s, 2m, 2m5s, 1h3m.
func Duration(d time.Duration) string { return Seconds(d.Seconds()) }

// Seconds is Duration for a number of seconds.
func Seconds(seconds float64) string {
	if seconds < 59.95 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", seconds), ".0") + "s"
	}
	whole := int(seconds + 0.5)
	large, small, units := whole/60, whole%60, "ms"
	if large >= 60 {
		large, small, units = large/60, large%60, "hm"
	}
	if small == 0 {
		return fmt.Sprintf("%d%c", large, units[0])
	}
	return fmt.Sprintf("%d%c%d%c", large, units[0], small, units[1])
}
