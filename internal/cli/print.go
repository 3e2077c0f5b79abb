package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
)

// Printer writes results to Out and remarks to Err.
type Printer struct {
	Out, Err io.Writer
	JSON     bool
}

// Print writes result as one line of JSON if the user asked for that, and
// otherwise what draw makes of it.
func (p *Printer) Print(result any, draw func(*Page)) error {
	if p.JSON {
		return writeJSON(p.Out, result)
	}
	_, err := io.WriteString(p.Out, Draw(draw))
	return err
}

// Notef tells the user of progress, apart from the results.
func (p *Printer) Notef(format string, args ...any) {
	fmt.Fprintln(p.Err, Text(fmt.Sprintf(format, args...)))
}

// writeJSON also escapes what JSON allows but a terminal would obey.
func writeJSON(out io.Writer, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	line := make([]byte, 0, len(text)+1)
	for _, r := range string(text) {
		if strconv.IsGraphic(r) {
			line = append(line, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	_, err = out.Write(append(line, '\n'))
	return err
}

// Text spells out the characters that a terminal would obey or hide.
func Text(s string) string {
	var text strings.Builder
	for _, r := range s {
		if strconv.IsGraphic(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return text.String()
}

// Page is text for people. Rows that follow each other form a table, and
// everything passes through Text.
type Page struct{ table *tabwriter.Writer }

// Draw returns the text of a page.
func Draw(draw func(*Page)) string {
	var text bytes.Buffer
	page := &Page{tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)}
	draw(page)
	_ = page.table.Flush() // into memory
	return text.String()
}

// Row adds a line of aligned cells. An empty cell shows as a dash.
func (p *Page) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = Text(fmt.Sprint(cell))
		if texts[i] == "" {
			texts[i] = "-"
		}
	}
	fmt.Fprintln(p.table, strings.Join(texts, "\t"))
}

// Linef adds a line of prose, which ends a table.
func (p *Page) Linef(format string, args ...any) {
	fmt.Fprintln(p.table, Text(fmt.Sprintf(format, args...)))
}

// List joins items with commas.
func List[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, ",")
}

// Count gives a number with its noun: "1 topic", "2 topics".
func Count[N ~int | ~int32 | ~int64 | ~uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
