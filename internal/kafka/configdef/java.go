package configdef

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// Trim strips what Java's String.trim does: spaces and control characters,
// but not the other spaces of Unicode.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

// ParseBool reads a boolean as Kafka does: true or false, in any case.
func ParseBool(text string) (value, ok bool) {
	text = strings.ToLower(Trim(text))
	return text == "true", text == "true" || text == "false"
}

// ParseInt reads a whole number of the given bit size as Kafka does. Unlike
// Java it takes only ASCII digits.
func ParseInt(text string, bits int) (value int64, ok bool) {
	value, err := strconv.ParseInt(Trim(text), 10, bits)
	return value, err == nil
}

// javaDouble is the grammar of Double.parseDouble. Go's own differs both ways:
// it takes "inf" and "0x1_0p0", and refuses "0.5d".
var javaDouble = regexp.MustCompile(`^(?:[+-]?(NaN)|([+-]?Infinity)|([+-]?(?:` +
	`(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|` +
	`0[xX](?:[[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)[pP][+-]?\d+` +
	`))[dDfF]?)$`)

func parseDouble(text string) (value float64, ok bool) {
	match := javaDouble.FindStringSubmatch(Trim(text))
	if match == nil {
		return 0, false
	}
	value, err := strconv.ParseFloat(match[1]+match[2]+match[3], 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange) // Java overflows to infinity
}

// SplitList reads a list as Kafka does. Blank text is the empty list; empty
// items between commas are kept.
func SplitList(text string) []string {
	text = Trim(text)
	if text == "" {
		return nil
	}
	const javaSpace = " \t\n\v\f\r"
	items := strings.Split(text, ",")
	for i, item := range items {
		items[i] = strings.Trim(item, javaSpace)
	}
	return items
}

// javaSplit is String.split, which drops empty items from the end unless the
// text holds no separator.
func javaSplit(text, separator string) []string {
	items := strings.Split(text, separator)
	if len(items) == 1 {
		return items
	}
	for len(items) > 0 && items[len(items)-1] == "" {
		items = items[:len(items)-1]
	}
	return items
}
