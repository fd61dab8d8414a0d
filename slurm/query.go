package slurm

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/scheduler"
)

// An arrayID is an entry of Submission.IDs, written ID[+OFFSET][;CLUSTER]. The offset is the number of
// nodes in the submission's earlier arrays.
type arrayID struct {
	id, cluster string
	offset      int
}

func withOffset(reply string, offset int) string {
	if offset == 0 {
		return reply
	}
	id, _, _ := strings.Cut(reply, ";")
	return id + "+" + strconv.Itoa(offset) + reply[len(id):]
}

func arrayIDs(submission scheduler.Submission) []arrayID {
	var ids []arrayID
	for _, text := range submission.IDs {
		text, cluster, _ := strings.Cut(text, ";")
		id, after, _ := strings.Cut(text, "+")
		offset, _ := strconv.Atoi(after)
		ids = append(ids, arrayID{id, cluster, offset})
	}
	return ids
}

// namesByCluster groups the submissions' names by where their jobs are; "" is the default cluster.
func namesByCluster(submissions []scheduler.Submission) map[string][]string {
	names := map[string][]string{}
	for _, submission := range submissions {
		ids := arrayIDs(submission)
		if ids == nil && submission.Name != "" {
			ids = []arrayID{{}}
		}
		for _, id := range ids {
			if !slices.Contains(names[id.cluster], submission.Name) {
				names[id.cluster] = append(names[id.cluster], submission.Name)
			}
		}
	}
	return names
}

// requestedClusters is where sbatch was told to send the request, if anywhere.
func requestedClusters(r scheduler.Request) string {
	clusters := cmp.Or(os.Getenv("SBATCH_CLUSTERS"), os.Getenv("SLURM_CLUSTERS"))
	option := regexp.MustCompile(`(?:^| )(?:-M ?|--clusters?[ =])(\S+)`)
	for _, match := range option.FindAllStringSubmatch(strings.Join(r.Args, " "), -1) {
		clusters = match[1]
	}
	return clusters
}

// own makes a command act on the user's jobs in the clusters. Jobs are then chosen by name, because
// Slurm forgets ids within minutes and later reuses them.
func own(clusters string, command ...string) []string {
	if clusters != "" {
		command = append(command, "--clusters="+clusters)
	}
	return append(command, "--user="+strconv.Itoa(os.Getuid()))
}

// An element is a line of squeue.
type element struct {
	name, id, cluster, state, host, reason string
	index                                  int
}

// squeue lists the elements that have not ended.
func (b *backend) squeue(ctx context.Context, clusters string, names ...string) ([]element, error) {
	stdout, err := b.client.Run(ctx, own(clusters, "squeue", "--noheader", "--all", "--array",
		"--name="+strings.Join(names, ","), "--format=%j|%F|%K|%T|%N|%r")...)
	if err != nil {
		return nil, err
	}
	var elements []element
	cluster := clusters
	for line := range strings.Lines(stdout) {
		line = strings.TrimSpace(line)
		if name, ok := strings.CutPrefix(line, "CLUSTER: "); ok {
			cluster = name
		} else if f := strings.SplitN(line, "|", 6); len(f) == 6 {
			index, _ := strconv.Atoi(f[2]) // N/A for a plain job
			elements = append(elements, element{f[0], f[1], cluster, f[3], f[4], f[5], max(index, 1)})
		}
	}
	return elements, nil
}

// findNew returns the id of a job that has the submission's name but is not yet part of it.
func (b *backend) findNew(ctx context.Context, submission scheduler.Submission, clusters string) (string, error) {
	elements, err := b.squeue(ctx, clusters, submission.Name)
	known := arrayIDs(submission)
	for _, e := range elements {
		if !slices.ContainsFunc(known, func(a arrayID) bool { return a.id == e.id }) {
			return strings.TrimSuffix(e.id+";"+e.cluster, ";"), nil
		}
	}
	return "", err
}

// hopeless matches the pending reasons that only a change to the job or to the site's rules can lift.
var hopeless = regexp.MustCompile(`^(PartitionTimeLimit|BadConstraints|DependencyNeverSatisfied|InvalidAccount|InvalidQOS|` +
	`AccountNotAllowed|QOSNotAllowed|JobLaunchFailure|(QOS|Assoc)Max\w*Per(Job|Node)(Limit)?|QOSMin\w+|.*requeued.held)$`)

func (b *backend) Query(ctx context.Context, submissions []scheduler.Submission) ([]scheduler.Node, error) {
	offsets, next := map[[2]string]int{}, map[string]int{}
	for _, submission := range submissions {
		for _, a := range arrayIDs(submission) {
			offsets[[2]string{submission.Name, a.id}], next[submission.Name] = a.offset, submission.Nodes
		}
	}
	var nodes []scheduler.Node
	names := namesByCluster(submissions)
	for _, cluster := range slices.Sorted(maps.Keys(names)) {
		elements, err := b.squeue(ctx, cluster, names[cluster]...)
		if err != nil {
			return nil, err
		}
		for _, e := range elements {
			offset, known := offsets[[2]string{e.name, e.id}]
			if !known { // The unanswered array that ended a submission has arrived after all.
				offset = next[e.name]
			}
			nodes = append(nodes, e.node(offset))
		}
	}
	return nodes, nil
}

func (e element) node(offset int) scheduler.Node {
	node := scheduler.Node{Label: batch.Label(e.name, offset+e.index), State: scheduler.Queued}
	switch {
	case e.state == "SPECIAL_EXIT" || e.state == "REQUEUE_HOLD" || e.state == "RESV_DEL_HOLD":
		node.State, node.Reason = scheduler.Stuck, e.state+": "+e.reason
	case e.state == "CONFIGURING":
		node.Reason = e.state
	case e.state == "COMPLETING":
		node.State, node.Host = scheduler.Ending, e.host
	case e.state != "PENDING":
		node.State, node.Host = scheduler.Running, e.host
	case hopeless.MatchString(e.reason):
		node.State, node.Reason = scheduler.Stuck, e.reason
	case e.reason != "None":
		node.Reason = e.reason
	}
	return node
}

func (b *backend) Cancel(ctx context.Context, submissions []scheduler.Submission) error {
	var errs []error
	for cluster, names := range namesByCluster(submissions) {
		for _, name := range names {
			_, err := b.client.Run(ctx, own(cluster, "scancel", "--quiet", "--name="+name)...)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
