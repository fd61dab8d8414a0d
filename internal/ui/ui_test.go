package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/ui/uitest"
)

type fixture struct {
	*testing.T
	*Server
	home string
}

// serve starts a dashboard of one failed job, whose id is "j".
func serve(t *testing.T, spec job.Spec, attempts ...uitest.Attempt) fixture {
	t.Parallel()
	home := t.TempDir()
	spec.ID = "j"
	uitest.Record(t, home, spec, job.Failed, attempts)
	server, err := Start(home, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close(t.Context()) })
	return fixture{t, server, home}
}

func (f fixture) get(url string) (status int, body string) {
	f.Helper()
	response, err := http.Get(url)
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		f.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func ask[T any](f fixture, path string) (answer T) {
	f.Helper()
	_, body := f.get(f.URL("") + "api/" + path)
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		f.Fatalf("%s: %v: %s", path, err, body)
	}
	return answer
}

func (f fixture) equal(got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}

var troubled = []uitest.Attempt{
	{Task: "map-0", Host: "node10", Start: 0, End: 2, Cause: job.ProgramError, Log: "oops\n"},
	{Task: "map-1", Host: "node10", Start: 0, End: 9, Cause: job.Cancelled},
	{Task: "map-0", Try: 1, Host: "node9", Start: 2, End: 5, Log: strings.Repeat("x", logShown+7)},
	{Task: "map-2", Host: "node10", Start: 2, End: 4, Cause: job.NodeLost},
	{Task: "map-1", Try: 1, Host: "node9", Start: 5, End: 9, Twin: true},
	{Task: "reduce-0", Host: "node9", Start: 9, End: 10, Records: 30},
	{Task: "reduce-2", Host: "node10", Start: 9, End: 10, Records: 10},
	{Task: "reduce-1", Host: "node10", Start: 9},
}

func TestEveryPathNeedsTheToken(t *testing.T) {
	f := serve(t, job.Spec{})
	origin := fmt.Sprintf("http://127.0.0.1:%d", f.Port)
	for _, path := range []string{"/", "/main.js", "/api/jobs", "/api/clusters", "/api/jobs/j", "/api/jobs/j/logs"} {
		for prefix, want := range map[string]int{"": 403, "/" + f.token[1:]: 403, "/" + f.token + "x": 403, "/" + f.token: 200} {
			if status, body := f.get(origin + prefix + path); status != want || strings.Contains(body, f.token) {
				t.Errorf("%s%s: status %d, want %d without the token: %s", prefix, path, status, want, body)
			}
		}
	}
	status, _ := f.get(origin + "/" + f.token)
	f.equal(status, 200)
	status, _ = f.get(f.URL("") + "api/jobs/absent")
	f.equal(status, 404)
}

func TestTimelineGivesOverlappingAttemptsTheirOwnLanes(t *testing.T) {
	f := serve(t, job.Spec{Maps: 3, Reducers: 3}, troubled...)
	drawn := func(query string) (bars []string) {
		answer := ask[timeline](f, "jobs/j/timeline"+query)
		for _, n := range answer.Nodes {
			for _, b := range n.Bars {
				bars = append(bars, fmt.Sprintf("%s/%d %s %d-%d %s %t", n.Host, b.Lane, b.Task, (b.Start-answer.Start)/1000, (b.End-answer.Start)/1000, b.Outcome, b.Twin))
			}
		}
		return bars
	}
	f.equal(drawn(""), []string{
		"node9/0 map-0 2-5 succeeded false", "node9/0 map-1 5-9 succeeded true", "node9/0 reduce-0 9-10 succeeded false",
		"node10/0 map-0 0-2 failed false", "node10/1 map-1 0-9 cancelled false", "node10/0 map-2 2-4 lost false",
		"node10/0 reduce-2 9-10 succeeded false", "node10/1 reduce-1 9-10 cancelled false",
	})
	start := uitest.Epoch.UnixMilli()
	f.equal(drawn(fmt.Sprintf("?from=%d&to=%d", start+6000, start+7000)), []string{"node9/0 map-1 5-9 succeeded true", "node10/1 map-1 0-9 cancelled false"})
}

func TestCrowdedTimelineMergesBarsButKeepsEveryAttemptAndFailure(t *testing.T) {
	attempts := uitest.Crowd(20_000, 2, 1)
	attempts[12_345].Cause = job.TimedOut
	f := serve(t, job.Spec{Maps: len(attempts)}, attempts...)
	total, failures := 0, []string{}
	for _, n := range ask[timeline](f, "jobs/j/timeline").Nodes {
		if len(n.Bars) > finest+2 {
			t.Errorf("%s has %d bars in one lane", n.Host, len(n.Bars))
		}
		for _, b := range n.Bars {
			if total += b.Count; b.Outcome == failed {
				failures = append(failures, b.Task)
			}
		}
	}
	f.equal(total, len(attempts))
	f.equal(failures, []string{"map-12345"})
}

func TestAttemptsAreFilteredAndSearched(t *testing.T) {
	f := serve(t, job.Spec{Maps: 3, Reducers: 3}, troubled...)
	for query, want := range map[string]string{
		"show=failed":               "map-0.0 map-2.0",
		"show=twins":                "map-1.1",
		"show=running":              "",
		"search=m0":                 "map-0.0 map-0.1",
		"search=reduce":             "reduce-0.0 reduce-2.0 reduce-1.0",
		"search=node9&show=slowest": "map-1.1 map-0.1 reduce-0.0",
		"search=m0&offset=-5":       "map-0.0 map-0.1",
		"search=m0&offset=900":      "map-0.0 map-0.1",
	} {
		var got []string
		for _, row := range ask[page[attemptRow]](f, "jobs/j/attempts?"+query).Rows {
			got = append(got, fmt.Sprintf("%s.%d", row.Task, row.Number))
		}
		f.equal(query+": "+strings.Join(got, " "), query+": "+want)
	}
}

func TestLogsAreCutOnlyAmongOtherTasks(t *testing.T) {
	f := serve(t, job.Spec{Maps: 3, Reducers: 3}, troubled...)
	sizes := func(query string) (all []string) {
		for _, row := range ask[page[logRow]](f, "jobs/j/logs"+query).Rows {
			all = append(all, fmt.Sprint(row.Task, " ", row.Omitted, len(row.Text)))
		}
		return all
	}
	f.equal(sizes(""), []string{"map-0 0 5", "map-0 7 16384", "map-2 0 0"})
	f.equal(sizes("?search=map-0"), []string{"map-0 0 5", "map-0 0 16391"})
}

func TestPartitionsAreThoseOfFinishedReducers(t *testing.T) {
	f := serve(t, job.Spec{Maps: 3, Reducers: 3}, troubled...)
	f.equal(ask[partitions](f, "jobs/j/partitions"), partitions{
		Finished: 2, PerColumn: 1, Total: 40, Median: 20,
		Columns: []*partition{{Task: "reduce-0", Records: 30}, nil, {Task: "reduce-2", Records: 10}},
	})
}

func TestDamagedJobDoesNotHideOthers(t *testing.T) {
	f := serve(t, job.Spec{})
	uitest.Record(t, f.home, job.Spec{ID: "k"}, job.Succeeded, nil)
	uitest.Record(t, f.home, job.Spec{ID: "l"}, job.Running, nil)
	if err := os.WriteFile(filepath.Join(jobdir.Path(f.home, "k"), "plan"), []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
	var states []string
	for _, row := range ask[page[jobRow]](f, "jobs").Rows {
		states = append(states, row.ID+" "+row.State)
	}
	f.equal(states, []string{"l silent", "k unreadable", "j failed"})
}

func TestSettingsHaveNoSecrets(t *testing.T) {
	f := serve(t, job.Spec{
		Environ: []string{"A=hunter2"}, Env: []string{"B=hunter2"}, Prologue: "export C=hunter2",
		Mappers: []job.Program{{Text: "DB_PASSWORD=hunter2 ./fetch --api-key 'a hunter2' --token=hunter2 https://me:hunter2@db/x --key 2"}},
		Reducer: job.Program{Text: `./send -H "Authorization: Bearer hunter2"`},
		Properties: job.Properties{
			"fs.s3a.secret.key": "hunter2", "mapreduce.map.env": "D=hunter2", "stream.addenvironment": "E=hunter2",
			"stream.num.map.output.key.fields": "17",
		},
	})
	_, body := f.get(f.URL("") + "api/jobs/j")
	if strings.Contains(body, "hunter2") {
		t.Errorf("a secret is in %s", body)
	}
	for _, want := range []string{"B=(hidden)", "./fetch --api-key (hidden)", "@db/x --key 2", `key.fields","17"`} {
		if !strings.Contains(body, want) {
			t.Errorf("%s is not in %s", want, body)
		}
	}
}
