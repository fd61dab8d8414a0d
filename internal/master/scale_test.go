package master

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hrun/hrun/internal/cluster"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/vfs"
	"github.com/hrun/hrun/internal/wire"
)

const (
	workersArgument = "simulate-workers"
	slotsEach       = 8
)

// TestMain lets the benchmark's workers run in a process of their own, so that the memory is the master's.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != workersArgument {
		os.Exit(m.Run())
	}
	workers, _ := strconv.Atoi(os.Args[3])
	if err := simulateWorkers(os.Args[2], workers); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// simulateWorkers joins the master over TLS. Once all have joined, they finish each attempt as it comes.
func simulateWorkers(home string, workers int) error {
	dir, err := cluster.Open(vfs.OS{}, home, "c")
	if err != nil {
		return err
	}
	network, err := dir.Keys.Network()
	if err != nil {
		return err
	}
	var group errgroup.Group
	joined := make(chan struct{})
	for i := range workers {
		name := "node" + strconv.Itoa(i)
		hello := &wire.Hello{Node: wire.Node{ID: name, Host: name, Addrs: []string{name + ":40000"}, Slots: slotsEach}}
		conn, err := network.Open(context.Background(), dir.Masters()[0].Addrs, wire.Request{Join: hello})
		if err != nil {
			return err
		}
		outbox := wire.NewOutbox[wire.Report](conn, nil)
		group.Go(func() error {
			<-joined
			for {
				var order wire.Order
				if err := conn.Receive(&order); err != nil || order.Leave != "" {
					return err
				}
				if order.Run != nil {
					outbox.Put(wire.Report{Done: succeed(order.Run.Ref)})
				}
			}
		})
	}
	fmt.Println("joined")
	close(joined)
	return group.Wait()
}

func succeed(ref wire.Ref) *wire.Done {
	done := &wire.Done{Ref: ref}
	for counter := range done.Result.Counters.Framework {
		done.Result.Counters.Framework[counter] = 1 << 24
	}
	if task := ref.Attempt.Task; task.Phase == job.Map {
		done.Result.MapOutput = &job.MapOutput{Size: 1 << 24, Checksum: ^uint64(task.Index)}
	}
	return done
}

// BenchmarkScale reports the process's peak memory, so its cases go from small to large.
func BenchmarkScale(b *testing.B) {
	for _, size := range []struct{ workers, maps, reducers int }{{100, 10_000, 1}, {100, 10_000, 1000}, {2000, 999_999, 1}} {
		b.Run(fmt.Sprintf("%d workers, %d maps, %d reducers", size.workers, size.maps, size.reducers), func(b *testing.B) {
			for b.Loop() {
				measure(b, size.workers, size.maps, size.reducers)
			}
		})
	}
}

func measure(b *testing.B, workers, maps, reducers int) {
	splits := make([]job.Split, maps)
	for i := range splits {
		path := fmt.Sprintf("/data/corpus/2026/shard-%05d.txt", i/100)
		splits[i].Chunks = []job.Chunk{{Path: path, Start: int64(i%100) << 25, Length: 1 << 25, FileSize: 100 << 25, ModTime: 1 << 60}}
	}
	r := newRig(b, false, splits, reducers)
	child := exec.Command(os.Args[0], workersArgument, r.cluster.Home, strconv.Itoa(workers))
	child.Stderr = os.Stderr
	stdout, err := child.StdoutPipe()
	check(b, err)
	check(b, child.Start())
	_, err = fmt.Fscanln(stdout, new(string))
	check(b, err)
	started := time.Now()
	<-r.ended
	elapsed := time.Since(started)
	check(b, child.Wait())

	status, err := r.job.Status()
	check(b, err)
	if status.State != job.Succeeded || status.Retries > 0 {
		b.Fatalf("the job %s after %d retries: %s", status.State, status.Retries, status.Error)
	}
	files := 0
	check(b, filepath.WalkDir(r.cluster.Home, func(string, fs.DirEntry, error) error { files++; return nil }))
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	b.ReportMetric(float64(maps+reducers)/elapsed.Seconds(), "tasks/s")
	b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
	b.ReportMetric(float64(files), "files")
}
