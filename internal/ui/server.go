// Package ui serves the dashboard. It only reads the files under HRUN_HOME: it never calls a scheduler or
// a master, so a page left open costs a cluster nothing and cannot change a job.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

//go:embed page
var embedded embed.FS

// lastLook outlasts the interval at which a page refreshes.
const lastLook = 2500 * time.Millisecond

// A Server is a running dashboard.
type Server struct {
	// Port is where it listens, on loopback.
	Port int

	// token starts every path. A cookie would also be sent to other users' ports on the same host.
	token  string
	http   http.Server
	routes http.Handler
	asked  atomic.Int64 // when a page last asked for anything, in Unix nanoseconds
}

// Start serves the jobs and clusters under home. Port 0 is any free one.
func Start(home string, port int) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	page, _ := fs.Sub(embedded, "page") // The name is valid.
	mux := newAPI(home)
	mux.Handle("GET /", http.FileServerFS(page))

	s := &Server{Port: listener.Addr().(*net.TCPAddr).Port, token: strings.ToLower(rand.Text())}
	s.routes = http.StripPrefix("/"+s.token, mux)
	s.http = http.Server{Handler: http.HandlerFunc(s.guard), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go s.http.Serve(listener) //nolint:errcheck // It ends with Close.
	return s, nil
}

// URL is the address of a job's page, or of the list of jobs if jobID is empty. It is a secret.
func (s *Server) URL(jobID string) string {
	address := fmt.Sprintf("http://127.0.0.1:%d/%s/", s.Port, s.token)
	if jobID != "" {
		address += "#/jobs/" + jobID
	}
	return address
}

// Close stops serving. If a page is open, it first gets time to show how things ended, unless ctx is done.
func (s *Server) Close(ctx context.Context) {
	if time.Since(time.Unix(0, s.asked.Load())) < lastLook {
		select {
		case <-ctx.Done():
		case <-time.After(lastLook):
		}
	}
	_ = s.http.Close() // Nothing is being written that could be lost.
}

func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")

	token, _, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "This address lacks the dashboard's token, or has an old one.\n"+
			"Open the whole address that hrun printed; each start of the dashboard makes a new one.", http.StatusForbidden)
	case !slash:
		http.Redirect(w, r, "/"+token+"/", http.StatusFound)
	default:
		s.asked.Store(time.Now().UnixNano())
		s.routes.ServeHTTP(w, r)
	}
}
