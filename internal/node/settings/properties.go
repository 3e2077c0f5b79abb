package settings

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes is far above any real properties file, inline certificates
// included. It stops a wrong path from being read into memory.
const maxFileBytes = 4 << 20

// ReadProperties reads a Java properties file, such as a tool's
// --command-config. The file is Latin-1 unless a byte order mark says
// otherwise, and ${...} is left as it is.
func ReadProperties(path string) (map[string]string, error) {
	found, err := readProperties(path, javaEncoding())
	if err != nil {
		return nil, err
	}
	return found.values(), nil
}

// javaEncoding is how Java reads a properties file, with a byte order mark honoured.
func javaEncoding() transform.Transformer { return unicode.BOMOverride(charmap.ISO8859_1.NewDecoder()) }

func readProperties(path string, decoder transform.Transformer) (entries, error) {
	text, err := readFile(path, decoder)
	if err != nil {
		return nil, err
	}
	found := entries{}
	for _, line := range logicalLines(text) {
		source := fmt.Sprintf("%s:%d", path, line.number)
		key, value, err := parseLine(line.text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		found[key] = entry{value: value, source: source, rank: inFile}
	}
	return found, nil
}

func readFile(path string, decoder transform.Transformer) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, decoder), maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return string(text), err
}

// logicalLine is a key and its value, with continued lines joined.
type logicalLine struct {
	number int // where it starts
	text   string
}

// logicalLines drops comments and joins continued lines. The library would do
// that too, but it cuts a value short at a continued CRLF line, and gives no
// line numbers.
func logicalLines(text string) []logicalLine {
	var (
		lines  []logicalLine
		joined strings.Builder
		start  int
	)
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text+"\n", "\n") {
		line = strings.TrimLeft(line, " \t\f")
		if joined.Len() == 0 {
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
			start = i + 1
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			joined.WriteString(line[:len(line)-1])
			continue
		}
		joined.WriteString(line)
		lines = append(lines, logicalLine{start, joined.String()})
		joined.Reset()
	}
	return lines
}

func parseLine(line string) (key, value string, err error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(joinSurrogates(line)))
	if err != nil || parsed.Len() != 1 {
		// The library's message quotes the line, which may hold a secret.
		return "", "", errors.New(`the line has no key, or a \u without four hex digits; write a backslash as \\`)
	}
	key = parsed.Keys()[0]
	value, _ = parsed.Get(key)
	return key, value, nil
}

var surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)

// joinSurrogates decodes the pair of escapes that Java writes for a character
// beyond U+FFFF, which the library would turn into two replacement characters.
func joinSurrogates(line string) string {
	return surrogatePair.ReplaceAllStringFunc(line, func(match string) string {
		if match == `\\` {
			return match
		}
		high, _ := strconv.ParseInt(match[2:6], 16, 32)
		low, _ := strconv.ParseInt(match[8:], 16, 32)
		return string(utf16.DecodeRune(rune(high), rune(low)))
	})
}
