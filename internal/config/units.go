package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	sizeSyntax  = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgtp])(?:i?b|i)?|b)?$`)
	clockSyntax = regexp.MustCompile(`^(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)$`)
	unitsSyntax = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)d ?)?(?:(\d+(?:\.\d+)?)h ?)?(?:(\d+(?:\.\d+)?)m ?)?(?:(\d+(?:\.\d+)?)s ?)?(?:(\d+)ms)?$`)
)

// ParseSize reads a number of bytes such as 512M, 1.5G or 32MiB. Every unit is binary.
func ParseSize(text string) (int64, error) {
	match := sizeSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size; write one like 512M or 2G", text)
	}
	bytes, _ := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		bytes = math.Ldexp(bytes, 10*(1+strings.Index("kmgtp", match[2])))
	}
	if bytes > 1<<53 {
		return 0, fmt.Errorf("the size %q is over the limit of 8P", text)
	}
	return int64(math.Ceil(bytes)), nil
}

// ParseDuration reads seconds (600), units (10m, 2h30m, 2d) or a clock (HH:MM:SS, D-HH:MM:SS). It refuses
// 10:00 and 2h30, which people mean in different ways.
func ParseDuration(text string) (time.Duration, error) {
	clean := strings.ToLower(strings.TrimSpace(text))
	if strings.Trim(clean, "0123456789.") == "" {
		clean += "s"
	}
	match := clockSyntax.FindStringSubmatch(clean)
	if match == nil {
		match = unitsSyntax.FindStringSubmatch(clean)
	}
	if match == nil {
		return 0, fmt.Errorf("%q is not a duration; write one like 600, 10m, 2h30m, 2d or 12:00:00", text)
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Millisecond}
	var milliseconds float64
	for i, field := range match[1:] {
		count, _ := strconv.ParseFloat(field, 64)
		milliseconds += count * float64(units[i].Milliseconds())
	}
	if milliseconds > float64((100 * 365 * units[0]).Milliseconds()) {
		return 0, fmt.Errorf("the duration %q is over the limit of 100 years", text)
	}
	return time.Duration(math.Round(milliseconds)) * time.Millisecond, nil
}

// formatSize uses the largest unit that loses nothing.
func formatSize(bytes int64) string {
	unit := ""
	for _, larger := range "KMGTP" {
		if bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, string(larger)
	}
	return strconv.FormatInt(bytes, 10) + unit
}

func formatDuration(d time.Duration) string {
	var text string
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}} {
		if d >= unit.length {
			text += strconv.FormatInt(int64(d/unit.length), 10) + unit.name
			d %= unit.length
		}
	}
	return text
}
