package ui

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/hrun/hrun/internal/jobdir"
	"github.com/hrun/hrun/internal/vfs"
)

// An api answers the page's questions. Each answer has a bounded size, however large the job, so that it
// suits a slow tunnel. The page comes from the same binary, so the answers' shapes are free to change.
type api struct {
	home string

	// mu lets one question be answered at a time, which also keeps a login node's load to one core.
	mu      sync.Mutex
	ended   map[string]jobRow
	history *history // of the job that was asked about last
}

type notFound struct{ error }

func newAPI(home string) *http.ServeMux {
	a := &api{home: home, ended: map[string]jobRow{}}
	mux := http.NewServeMux()
	mux.Handle("GET /api/jobs", a.answer(a.jobs))
	mux.Handle("GET /api/clusters", a.answer(a.clusters))
	mux.Handle("GET /api/jobs/{id}", a.aboutJob(a.job))
	mux.Handle("GET /api/jobs/{id}/timeline", a.aboutHistory((*history).timeline))
	mux.Handle("GET /api/jobs/{id}/partitions", a.aboutHistory((*history).partitions))
	mux.Handle("GET /api/jobs/{id}/attempts", a.aboutHistory((*history).table))
	mux.Handle("GET /api/jobs/{id}/logs", a.aboutHistory((*history).logs))
	return mux
}

func (a *api) answer(question func(*http.Request) (any, error)) http.HandlerFunc {
	ask := func(r *http.Request) (any, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if err := r.Context().Err(); err != nil {
			return nil, err // The page has moved on meanwhile.
		}
		return question(r)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		answer, err := ask(r)
		switch {
		case errors.As(err, new(notFound)):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer) // A page that has gone needs no answer.
		}
	}
}

func (a *api) aboutJob(question func(*jobdir.Dir, url.Values) (any, error)) http.HandlerFunc {
	return a.answer(func(r *http.Request) (any, error) {
		dir, err := jobdir.Open(vfs.OS{}, a.home, r.PathValue("id"))
		if vfs.Missing(err) {
			err = notFound{fmt.Errorf("there is no job %s under %s", r.PathValue("id"), a.home)}
		}
		if err != nil {
			return nil, err
		}
		return question(dir, r.URL.Query())
	})
}

func (a *api) aboutHistory(question func(*history, url.Values) (any, error)) http.HandlerFunc {
	return a.aboutJob(func(dir *jobdir.Dir, query url.Values) (any, error) {
		if a.history == nil || a.history.dir.Path != dir.Path {
			a.history = newHistory(dir)
		}
		if err := a.history.refresh(); err != nil {
			return nil, err
		}
		return question(a.history, query)
	})
}

// A page is a stretch of a long list.
type page[T any] struct {
	Total, Offset, Size int
	Rows                []T
}

// paginate cuts out the stretch of items at the query's offset, and turns each into a row.
func paginate[Item, Row any](items []Item, query url.Values, size int, row func(Item) Row) page[Row] {
	lastPage := max(len(items)-1, 0) / size * size
	p := page[Row]{Total: len(items), Offset: min(max(int(number(query, "offset")), 0), lastPage), Size: size, Rows: []Row{}}
	for _, item := range items[p.Offset:min(p.Offset+size, len(items))] {
		p.Rows = append(p.Rows, row(item))
	}
	return p
}

// number returns a parameter, or 0 if it is absent or no number.
func number(query url.Values, name string) int64 {
	n, _ := strconv.ParseInt(query.Get(name), 10, 64)
	return n
}

// millis is a time as JavaScript counts it, or 0 for none.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}
