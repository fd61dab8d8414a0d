package sge

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/scheduler"
)

// status is the reply of qstat -xml. Errors come under other root elements.
type status struct {
	XMLName xml.Name `xml:"job_info"`
	Running []job    `xml:"queue_info>job_list"`
	Pending []job    `xml:"job_info>job_list"`
	Queues  []queue  `xml:"queue_info>Queue-List"` // in place of Running, with -F
}

type queue struct {
	Name      string     `xml:"name"`
	Resources []resource `xml:"resource"`
	Jobs      []job      `xml:"job_list"`
}

type job struct {
	ID       string     `xml:"JB_job_number"`
	Name     string     `xml:"JB_name"`
	State    string     `xml:"state"`
	Queue    string     `xml:"queue_name"`
	Task     string     `xml:"tasks"`
	Requests []resource `xml:"hard_request"` // with -r
}

type resource struct {
	Name  string `xml:"name,attr"`
	Value string `xml:",chardata"`
}

func (s status) jobs() []job {
	jobs := slices.Concat(s.Running, s.Pending)
	for _, q := range s.Queues {
		jobs = append(jobs, q.Jobs...)
	}
	return jobs
}

// qstat lists the user's jobs. It states the user and the states, since sge_qstat files set defaults.
func (b *backend) qstat(ctx context.Context, options ...string) (status, error) {
	stdout, err := b.client.Run(ctx, append([]string{"qstat", "-xml", "-u", "$user", "-s", "prs"}, options...)...)
	if err != nil {
		return status{}, err
	}
	// Other jobs' names may be in any encoding.
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(stdout, "?")))
	decoder.Strict = false
	var s status
	if err := decoder.Decode(&s); err != nil {
		return status{}, fmt.Errorf("qstat gave no list of jobs (%w): %s", err, batch.Summary(stdout))
	}
	return s, nil
}

func (b *backend) Query(ctx context.Context, submissions []scheduler.Submission) ([]scheduler.Node, error) {
	if len(submissions) == 0 {
		return nil, nil
	}
	status, err := b.qstat(ctx, "-g", "d")
	if err != nil {
		return nil, err
	}
	var nodes []scheduler.Node
	jobs := status.jobs()
	for _, submission := range submissions {
		var why *reasons
		seen := map[string]bool{}
		for _, job := range jobs {
			if job.Name != submission.Name || seen[job.Task] {
				continue
			}
			seen[job.Task] = true
			node := scheduler.Node{Label: job.Name + "." + job.Task, State: scheduler.Running}
			if !strings.ContainsAny(job.State, "Eqw") {
				if strings.Contains(job.State, "d") {
					node.State = scheduler.Ending
				}
				_, node.Host, _ = strings.Cut(job.Queue, "@")
				nodes = append(nodes, node)
				continue
			}
			if why == nil {
				// Running elements are listed first, and prove that the request can be met.
				why = b.explain(ctx, job.ID, job.State == "qw" && len(seen) == 1)
			}
			switch {
			case strings.Contains(job.State, "E"):
				node.State, node.Reason = scheduler.Stuck, cmp.Or(why.errors[job.Task], why.errors[""], "in error state "+job.State)
			case strings.Contains(job.State, "h"):
				node.State, node.Reason = scheduler.Queued, cmp.Or(why.waiting, "on hold")
			default:
				node.State, node.Reason = scheduler.Queued, why.waiting
			}
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}
