//go:build browser

package page

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/controllerd/controllerd/tests/harness"
)

var pictures = flag.String("pictures", "", "a `directory` to save pictures of the views in")

const wide, phone, tall = 1360, 390, 800

type tab interface {
	fmt.Stringer
	open(url string)
	run(script string) result
	write(text string)
	enter()
	resize(width, height int)
	picture() []byte
}

// browsers does each step in both, so that they share one cluster and its waits.
type browsers struct {
	t    *testing.T
	tabs []tab
}

func startBrowsers(t *testing.T) browsers {
	b := browsers{t, []tab{startChromium(t), startFirefox(t)}}
	b.resize(wide)
	return b
}

func (b browsers) open(url string) {
	for _, tab := range b.tabs {
		tab.open(url)
	}
}

func (b browsers) resize(width int) {
	for _, tab := range b.tabs {
		tab.resize(width, tall)
	}
}

func (b browsers) visit(place string) {
	for _, tab := range b.tabs {
		tab.run(fmt.Sprintf("location.hash = %q", place))
	}
}

// expect waits until the value of a script matches.
func (b browsers) expect(script, pattern string) {
	b.t.Helper()
	want := regexp.MustCompile(pattern)
	for _, tab := range b.tabs {
		harness.Eventually(b.t, func(context.Context) error {
			if got := fmt.Sprint(tab.run(script).Result.Value); !want.MatchString(got) {
				return fmt.Errorf("in %s, %s is %q, want %s", tab, script, got, pattern)
			}
			return nil
		})
	}
}

// await waits until an element's text, with its white space folded, matches.
func (b browsers) await(selector, pattern string) {
	b.t.Helper()
	b.expect(fmt.Sprintf(`document.querySelector(%q)?.innerText.replace(/\s+/g, " ")`, selector), pattern)
}

// follow follows the first link with a text inside an element, by keyboard.
func (b browsers) follow(selector, text string) {
	b.t.Helper()
	b.expect(fmt.Sprintf(`[...document.querySelectorAll(%q)].find((a) => a.innerText === %q)?.focus(), document.activeElement.innerText`,
		selector+" a", text), "^"+regexp.QuoteMeta(text)+"$")
	for _, tab := range b.tabs {
		tab.enter()
	}
}

func (b browsers) search(text string) {
	for _, tab := range b.tabs {
		tab.run(`document.getElementById("search").select(), document.getElementById("search").focus()`)
		tab.write(text)
	}
}

// cutOff lists the elements that reach past the window, or hide part of their text.
const cutOff = `[...document.querySelectorAll("body *:not(svg *)")].filter((e) =>
	e.getBoundingClientRect().right > innerWidth || (e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1)).map((e) => e.outerHTML).join()`

// faint lists the pills and notices whose contrast is below WCAG's 4.5 to 1.
const faint = `{
	const canvas = new OffscreenCanvas(1, 1).getContext("2d");
	const luminance = (color) => {
		canvas.fillStyle = color;
		canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	[...document.querySelectorAll(".pill, .notice")].filter((e) => {
		const ratio = luminance(getComputedStyle(e).color) / luminance(getComputedStyle(e).backgroundColor);
		return Math.max(ratio, 1 / ratio) < 4.5;
	}).map((e) => e.outerHTML).join();
}`

// inspect checks that the view is readable on a phone and on a desktop.
func (b browsers) inspect(name string) {
	b.t.Helper()
	b.expect(faint, "^$")
	for _, width := range []int{phone, wide} {
		b.resize(width)
		b.expect(cutOff, "^$")
		if *pictures != "" {
			b.photograph(name, width)
		}
	}
}

func (b browsers) photograph(name string, width int) {
	const redrawn = `[...document.querySelectorAll("body:not(.stale) .chart")].every((c) => c.viewBox.baseVal.width === c.clientWidth)`
	b.expect(redrawn, "true")
	for _, tab := range b.tabs {
		height, _ := strconv.Atoi(fmt.Sprint(tab.run("document.body.offsetHeight").Result.Value))
		tab.resize(width, min(height, 2400))
		path := filepath.Join(*pictures, fmt.Sprintf("%s-%s-%d.png", name, tab, width))
		harness.Check(b.t, os.WriteFile(path, tab.picture(), 0o644))
		tab.resize(width, tall)
	}
}
