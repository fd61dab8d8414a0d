package report

import (
	"flag"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
)

var epoch = time.Date(2026, 3, 14, 9, 0, 0, 0, time.UTC)

// mapping is a view of a job with 100 maps of 10 MiB.
func mapping(done int) launch.View {
	plan := &job.Plan{Spec: job.Spec{ID: "20260314-090000-000abc", Maps: 100, Reducers: 4}, Submitted: epoch}
	for range 100 {
		plan.Splits = append(plan.Splits, job.Split{Chunks: []job.Chunk{{Length: 10 << 20}}})
	}
	status := job.Status{State: job.Running, Nodes: 8, Retries: 1, Phases: [2]job.Progress{{Total: 100, Done: done, Running: 8}, {Total: 4}}}
	status.Attempts = []job.LiveAttempt{{Host: "node1", Started: epoch, Status: strings.Repeat("busy\x1b[2J\n", 30)}}
	return launch.View{Plan: plan, Status: status, Queue: launch.Queue{Waiting: 2}}
}

func TestProgressShowsPaceAndFitsItsWindow(t *testing.T) {
	var p progress
	p.update(mapping(0), epoch)
	p.update(mapping(25), epoch.Add(10*time.Second))
	for width := 36; width <= 120; width++ {
		sheet := &Sheet{style: style{width: width}}
		p.write(sheet, 1)
		for line := range strings.Lines(sheet.String()) {
			if len(line) > width+1 || strings.Contains(line, "\x1b") {
				t.Fatalf("in %d columns: %q", width, line)
			}
		}
		for _, want := range []string{"running for 10s", "8 running, 2 queued", "25% 25/100", "25 MiB/s, about 30s of map left", "retries 1"} {
			if !strings.Contains(strings.Join(strings.Fields(sheet.String()), " "), want) {
				t.Fatalf("in %d columns, %q is missing:\n%s", width, want, sheet)
			}
		}
	}
}

func TestAFileGetsFewerAndFewerLines(t *testing.T) {
	var stderr strings.Builder
	r, now, view := New(nil, &stderr, Options{}), epoch, mapping(25)
	r.started, r.lastShow, r.now = epoch, epoch, func() time.Time { return now }
	linesUntil := func(end time.Duration) int {
		for stderr.Reset(); now.Before(epoch.Add(end)); now = now.Add(time.Second) {
			r.Update(view)
		}
		return strings.Count(stderr.String(), "\n")
	}
	want := "hrun: job 20260314-090000-000abc at 10s: map 25% (25/100), reduce 0% (0/4), 1 failed attempt; nodes: 8 running, 2 queued\n"
	if linesUntil(15 * time.Second); stderr.String() != want {
		t.Errorf("got %q", &stderr)
	}
	linesUntil(2 * time.Hour)
	if lines := linesUntil(3 * time.Hour); lines != 6 {
		t.Errorf("the third hour has %d lines", lines)
	}
}

func TestNoTextSteersATerminalHoweverItIsCut(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	pieces := rapid.SampledFrom([]string{"\x1b", "[", "31", "m", "2J", "\r", "\n", "\a", "\x9b", "\u009b", "\u202e", "é", "\xc3", "a"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		cut := rapid.IntRange(0, len(text)).Draw(t, "cut")
		stream := func(parts ...string) string {
			var shown strings.Builder
			w := NewPrintableWriter(&shown)
			for _, part := range parts {
				_, _ = w.Write([]byte(part))
			}
			w.Close()
			return shown.String()
		}
		if whole, parts := stream(text), stream(text[:cut], text[cut:]); whole != parts {
			t.Fatalf("%q in one write, and %q in two", whole, parts)
		}
		var asJSON strings.Builder
		_ = WriteJSON(&asJSON, text)
		for _, shown := range []string{Printable(text), stream(text), asJSON.String()} {
			if strings.ContainsAny(shown, "\x1b\r\a\u009b\u202e") || !utf8.ValidString(shown) {
				t.Fatalf("shown as %q", shown)
			}
		}
	})
}
