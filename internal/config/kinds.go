package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"
)

// A kind reads and writes the values of one type.
type kind[T any] struct {
	parse func(value any) (T, error)
	show  func(T) any
}

var (
	text     = scalar(func(s string) (string, error) { return s, nil }, func(s string) string { return s })
	duration = scalar(ParseDuration, formatDuration)
	count    = kind[int]{scalar(parseCount, nil).parse, func(n int) any { return n }}
	// A script is one string, or a list of lines. TOML keeps the CRs of a file saved on Windows.
	script = kind[string]{func(value any) (string, error) {
		lines, err := list(func(s string) ([]string, error) { return []string{s}, nil }).parse(value)
		return strings.ReplaceAll(strings.Join(lines, "\n"), "\r\n", "\n"), err
	}, text.show}
)

// scalar is a kind written as a string or a whole number.
func scalar[T any](parse func(string) (T, error), format func(T) string) kind[T] {
	return kind[T]{
		parse: func(value any) (zero T, err error) {
			switch value.(type) {
			case string, int64:
				return parse(fmt.Sprint(value))
			}
			return zero, fmt.Errorf("%v is not a whole number or text in quotes", value)
		},
		show: func(value T) any { return format(value) },
	}
}

// list is a kind written as an array, or as a string that split takes apart.
func list(split func(string) ([]string, error)) kind[[]string] {
	return kind[[]string]{
		parse: func(value any) ([]string, error) {
			items, ok := value.([]any)
			if !ok {
				return scalar(split, nil).parse(value)
			}
			var words []string
			for _, item := range items {
				word, err := text.parse(item)
				if err != nil {
					return nil, err
				}
				words = append(words, word)
			}
			return words, nil
		},
		show: func(words []string) any { return words },
	}
}

func oneOf(choices ...string) kind[string] {
	return kind[string]{scalar(func(s string) (string, error) {
		if s != "" && !slices.Contains(choices, s) {
			return "", fmt.Errorf("%q is not one of %s%s", s, strings.Join(choices, ", "), suggestion(s, choices))
		}
		return s, nil
	}, nil).parse, text.show}
}

// positive refuses a cap of 0, which could mean either no cap or nothing allowed.
func positive[T ~int | ~int64](k kind[T]) kind[T] {
	return kind[T]{func(value any) (T, error) {
		parsed, err := k.parse(value)
		if err == nil && parsed == 0 {
			err = errors.New("a cap must be more than 0; leave it out to set none")
		}
		return parsed, err
	}, k.show}
}

func parseCount(s string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(s))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a count; write a whole number like 4", s)
	}
	return n, nil
}

// ParseMemory is ParseSize, but refuses a number that was surely meant as megabytes.
func ParseMemory(s string) (int64, error) {
	bytes, err := ParseSize(s)
	if 0 < bytes && bytes < 1<<20 {
		return 0, fmt.Errorf("%q is only %d bytes; give a unit, as in 512M or 2G", s, bytes)
	}
	return bytes, err
}

var portsSyntax = regexp.MustCompile(`^\s*(\d+)(?:\s*[-:]\s*(\d+))?\s*$`)

func parsePorts(s string) (r PortRange, err error) {
	if match := portsSyntax.FindStringSubmatch(s); match != nil {
		r.First, _ = strconv.Atoi(match[1])
		if r.Last = r.First; match[2] != "" {
			r.Last, _ = strconv.Atoi(match[2])
		}
	}
	if r.First < 1 || r.Last < r.First || r.Last > 65535 {
		return PortRange{}, fmt.Errorf("%q is not a range of ports from 1 to 65535; write one like 50000-50100", s)
	}
	return r, nil
}

func formatPorts(r PortRange) string { return fmt.Sprintf("%d-%d", r.First, r.Last) }

// hostWord keeps the commas of node[1,3] inside the word.
var hostWord = regexp.MustCompile(`(?:\[[^\]]*\]|[^\s,])+`)

func hostWords(s string) ([]string, error) { return hostWord.FindAllString(s, -1), nil }

// shellWords splits as a shell would. Variables are refused, because a file's are not the user's.
func shellWords(s string) ([]string, error) {
	var variable string
	words, err := shell.Fields(s, func(name string) string {
		if name != "IFS" && strings.Contains(s, name) && strings.Contains(s, "$") {
			variable = name
		}
		return ""
	})
	if err == nil && variable != "" {
		err = fmt.Errorf("$%s is not expanded here", variable)
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a list of words (%w); put single quotes around words with punctuation", s, err)
	}
	return words, nil
}
