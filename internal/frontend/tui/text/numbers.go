package text

import (
	"fmt"
	"time"
)

// Count returns "1 line" or "2 lines".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Size spells a number of bytes.
func Size(bytes int) string {
	switch {
	case bytes < 1000:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1e6:
		return fmt.Sprintf("%d kB", bytes/1000)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// Tokens spells a number of tokens.
func Tokens(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 1e6:
		return fmt.Sprintf("%dk", n/1000)
	}
	return fmt.Sprintf("%gM", float64(n/100_000)/10)
}

// Duration spells whole seconds, minutes or hours.
func Duration(d time.Duration) string {
	switch s := max(int(d.Seconds()), 0); {
	case s < 100:
		return fmt.Sprintf("%d s", s)
	case s < 100*60:
		return fmt.Sprintf("%d min", s/60)
	case s < 48*3600:
		return fmt.Sprintf("%d h", s/3600)
	default:
		return Count(s/86400, "day")
	}
}

// Dollars spells a cost.
func Dollars(cost float64) string { return fmt.Sprintf("$%.3f", cost) }
