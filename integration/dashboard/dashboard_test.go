//go:build cluster

package dashboard

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/ui/uitest"
	"github.com/hrun/hrun/internal/vfs"
)

func (u *user) openDashboard(args ...string) {
	u.Helper()
	_, address, _ := u.serve(append([]string{"ui"}, args...)...)
	u.do(chromedp.Navigate(address))
}

func (u *user) openTab(name string) { u.click(".tabs a[href$=" + name + "]") }

func TestOnlyThePrintedAddressOpensIt(t *testing.T) {
	u := newUser(t)
	_, address, before := u.serve("ui")
	parsed, err := url.Parse(address)
	u.must(err)
	if parsed.Hostname() != "127.0.0.1" || !strings.Contains(before, fmt.Sprintf("ssh -N -L %s:%s ", parsed.Port(), parsed.Host)) {
		t.Errorf("want a loopback address and its tunnel, got:\n%s%s", before, address)
	}
	for _, path := range []string{"/", "/api/jobs", "/wrong/"} {
		u.do(chromedp.Navigate("http://" + parsed.Host + path))
		u.see("lacks the dashboard's token")
	}
	u.do(chromedp.Navigate(address))
	u.see("No jobs yet")
	evaluate[string](u, `location.hash = "#/jobs/absent"`)
	u.see("there is no job absent")
	u.run(2, "ui", "--port", parsed.Port())
}

func TestLiveJobIsFollowedToItsEnd(t *testing.T) {
	u := newUser(t)
	u.write("in", "a\nb\nc\n")
	u.write("map", "#!/bin/sh\necho reporter:counter:Mine,big,9007199254740993 >&2\necho waiting >&2\nuntil [ -e go ]; do sleep 0.1; done\ncat\n")
	command, address, _ := u.serve("--ui", "-r", "3", "--mapper", "./map", "in", "out")
	u.do(chromedp.Navigate(address))
	u.see("0 of 1 · 1 running")
	u.point(".tracks .map.partial")

	// The job's own dashboard ends with it, so a second one watches the end.
	u.openDashboard()
	u.click("tbody a")
	u.openTab("logs")
	u.see("waiting")
	evaluate[bool](u, `getSelection().selectAllChildren(document.querySelector("samp")), true`)
	u.write("go", "")
	u.await(`document.title.startsWith("succeeded")`)
	if selected := evaluate[string](u, "getSelection().toString()"); !strings.Contains(selected, "waiting") {
		t.Errorf("a refresh changed the selection to %q", selected)
	}
	u.must(command.Wait())

	command, address, _ = u.serve("ui", "out")
	u.do(chromedp.Navigate(address))
	u.see("3 of 3", "3 records in 3 partitions")
	u.await(`document.querySelectorAll(".columns a[href]").length === 3`)
	u.openTab("counters")
	u.see("9,007,199,254,740,993")
	u.await(`/REDUCE_SHUFFLE_BYTES\t[1-9]/.test(document.body.innerText)`)

	u.must(command.Process.Signal(os.Interrupt))
	u.must(command.Wait())
	u.openTab("settings")
	u.see("The dashboard has stopped")
}

func TestNamesAndLogsStayText(t *testing.T) {
	const markup = `<img src=x onerror="window.ran=1">&amp;'`
	u := newUser(t)
	u.write(markup, "a\n")
	u.write("stderr", "reporter:counter:"+markup+",__proto__,7\n</pre><script>window.ran=1</script>\x1b[31mred\x07\u202e\xff\n")
	u.write("map", "#!/bin/sh\ncat stderr >&2\nexit $1\n")
	flags := []string{"-D", "mapreduce.job.name=name" + markup, "-D", "my.<b>=" + markup, "--env", "PLAIN=hunter2", "--attempts", "1"}
	u.run(0, append(flags, "--mapper", "./map 0", markup, "out"+markup)...)
	u.run(1, append(flags, "--mapper", "./map 3 --password=hunter2 # "+markup, markup, "failed")...)
	uitest.Record(t, u.home, job.Spec{ID: "0", Maps: 1}, job.Succeeded, []uitest.Attempt{{Task: "map-0", Host: "host" + markup, End: 1}})

	see := func(texts ...string) {
		t.Helper()
		u.see(texts...)
		if evaluate[bool](u, `Boolean(window.ran || document.querySelector("main img, main script") || document.body.innerHTML.includes("hunter2"))`) {
			t.Errorf("markup or a secret is in %s", evaluate[string](u, "document.body.innerHTML"))
		}
	}
	const logged = "</pre><script>window.ran=1</script>red␇\ufffd\ufffd"
	u.openDashboard()
	see("name"+markup, "out"+markup)
	u.click("tbody tr:nth-child(1) a")
	see("/"+markup, "status 3", logged, "hrun rerun")
	u.openTab("attempts")
	see("Records in", "program error")
	u.openTab("logs")
	see("attempt 0", logged)
	u.openTab("settings")
	see("my.<b>\t"+markup, "PLAIN=(hidden)", "--password=(hidden) # "+markup)

	u.click("[data-section=jobs]")
	u.click("tr:nth-child(2) .wide a")
	u.openTab("counters")
	see(markup+"\n", "__proto__\t7")

	u.click("[data-section=jobs]")
	u.click("tr:nth-child(3) .wide a")
	see("host" + markup)
}

func TestClustersShowTheirNodes(t *testing.T) {
	u := newUser(t)
	u.run(0, "cluster", "start", "--scheduler", "local", "-c", "2", "--slots", "3", "-w", "5m")
	ids, err := cluster.IDs(vfs.OS{}, u.home)
	u.must(err)
	stop := sync.OnceFunc(func() { u.run(0, "cluster", "stop", ids[0]) })
	defer stop()
	u.openDashboard()
	u.click("[data-section=clusters]")
	u.see(ids[0], "2 machines requested", "0 of 3 slots busy")
	u.await(`document.querySelectorAll(".node [data-state=active]").length === 2`)
	stop()
	u.point("h2 [data-state=ended]")
}

func TestHundredThousandTasksMakeASmallPage(t *testing.T) {
	u := newUser(t)
	attempts := uitest.Crowd(100_000, 20, 4)
	attempts[54_321].Cause, attempts[54_321].Log = job.OutOfMemory, "the needle\n"
	attempts[77_777].Twin = true
	uitest.Record(t, u.home, job.Spec{ID: "large", Maps: len(attempts)}, job.Failed, attempts)
	u.openDashboard("large")

	hover := func(selector string) {
		x, y := u.point(selector)
		u.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	}
	hover(".tracks .twin")
	u.see("map-77777", "succeeded · twin")
	hover(".tracks .failed")
	u.see("map-54321", "failed · memory kill")
	if elements := evaluate[int](u, `document.querySelectorAll("*").length`); elements > 1000 {
		t.Errorf("the page has %d elements", elements)
	}

	x, y := u.point(".tracks .failed")
	u.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x-30, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x+30, y, chromedp.ButtonLeft))
	u.see("Show the whole job")
	u.await(`!document.querySelector(".tracks .twin")`)
	u.click(".tracks .failed")
	u.see("the needle")

	u.openTab("attempts")
	u.see("1–100 of 100,000")
	u.click(".pager a[href]")
	u.see("101–200 of 100,000")
	u.do(chromedp.SendKeys(chromedp.CSS("input"), "map-99999"))
	u.await(`document.querySelector("tbody").innerText.startsWith("map-99999")`)
}

func TestTextIsLegibleInLightAndDark(t *testing.T) {
	u := newUser(t)
	uitest.Record(t, u.home, job.Spec{ID: "j", Maps: 1}, job.Succeeded, uitest.Crowd(1, 1, 1))
	u.openDashboard("j")
	u.see("Timeline")
	for scheme, wantBright := range map[string]bool{"light": true, "dark": false} {
		_, err := chromedp.Call(u.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		u.must(err)
		// Luminance and contrast are as WCAG 2 defines them.
		luminance := func(selector, property string) float64 {
			return 0.05 + evaluate[float64](u, fmt.Sprintf(`getComputedStyle(document.querySelector(%q)).%s.match(/\d+/g).map(c => c / 255)
				.map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4).reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0)`, selector, property))
		}
		ground := luminance("body", "backgroundColor")
		if ground > 0.5 != wantBright {
			t.Errorf("%s: the background's luminance is %.2f", scheme, ground)
		}
		for _, selector := range []string{"h1", ".small", ".badge"} {
			if ink := luminance(selector, "color"); max(ink/ground, ground/ink) < 4.5 {
				t.Errorf("%s: %s has too little contrast", scheme, selector)
			}
		}
	}
}
