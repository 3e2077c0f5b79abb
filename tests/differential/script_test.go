//go:build kafka

package differential

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A line is one request:
//
//	verb word word @option=value ; word word ! difference expected text
//
// A semicolon starts the request's next item. In a word, ” is empty, ~ is
// null, x{300} is a repetition and %20 an escape. These options suit any verb:
//
//	@v=3       this version; otherwise all of them take turns
//	@as=alice  in an Envelope for this user; otherwise bare and forwarded take turns
//	@bare      not in an Envelope
//	@new       not for the oldest release; testdata/older/changed.txt has its behaviour
//
// After an exclamation mark comes the name of an intended difference, and text
// that the comparison must show. In that, - marks KRaft and + controllerd.
type line struct {
	text, verb           string
	items                []item
	difference, evidence string
}

type item struct {
	words   []string
	options map[string]string
}

func parseLine(text string) line {
	request, remark, _ := strings.Cut(text, " ! ")
	verb, rest, _ := strings.Cut(request, " ")
	l := line{text: text, verb: verb}
	l.difference, l.evidence, _ = strings.Cut(remark, " ")
	for part := range strings.SplitSeq(rest, " ; ") {
		it := item{options: map[string]string{}}
		for word := range strings.FieldsSeq(part) {
			if option, ok := strings.CutPrefix(word, "@"); ok {
				name, value, _ := strings.Cut(option, "=")
				it.options[name] = value
			} else {
				it.words = append(it.words, word)
			}
		}
		l.items = append(l.items, it)
	}
	return l
}

// first holds the options of the whole request.
func (l line) first() item { return l.items[0] }

// listed returns the items, or none if the line has no words.
func (l line) listed() []item {
	if len(l.first().words) == 0 {
		return nil
	}
	return l.items
}

func (it item) has(option string) bool {
	_, ok := it.options[option]
	return ok
}

func (it item) option(name, fallback string) string {
	if it.has(name) {
		return it.options[name]
	}
	return fallback
}

func (it item) word(i int) string { return text(it.words[i]) }

var repetition = regexp.MustCompile(`(.)\{(\d+)\}`)

func text(word string) string {
	word = repetition.ReplaceAllStringFunc(strings.ReplaceAll(word, "''", ""), func(match string) string {
		return strings.Repeat(match[:1], number[int](match[2:len(match)-1]))
	})
	return must(url.PathUnescape(word))
}

func nullable(word string) *string {
	if word == "~" {
		return nil
	}
	return new(text(word))
}

func number[T ~int | ~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~int64](word string) T {
	return T(must(strconv.ParseInt(word, 10, 64)))
}

// list reads words between commas. A dash is the empty list.
func list[T any](word string, read func(string) T) []T {
	values := []T{}
	if word != "-" {
		for part := range strings.SplitSeq(word, ",") {
			values = append(values, read(part))
		}
	}
	return values
}

func numbers(word string) []int32 { return list(word, number[int32]) }

// code reads a name from a table, or else a plain number.
func code[T ~int8](word string, names map[string]T) T {
	if value, ok := names[word]; ok {
		return value
	}
	return number[T](word)
}

// must is for mistakes in a script.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
