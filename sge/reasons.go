package sge

import (
	"context"
	"regexp"
	"strings"

	"github.com/hrun/hrun/internal/batch"
)

// reasons are why a job's elements are not running.
type reasons struct {
	errors  map[string]string // by task, with any one of them under ""
	waiting string
}

var (
	errorReason    = regexp.MustCompile(`(?m)^error reason +(\d+): +(.*)$`)
	schedulingInfo = regexp.MustCompile(`(?m)^scheduling info:(.*(?:\n[ \t].*)*)`)
)

// explain asks for the reasons. They only add to a status that is known, so failures are ignored.
func (b *backend) explain(ctx context.Context, id string, verify bool) *reasons {
	why := &reasons{errors: map[string]string{}}
	details, _ := b.client.Run(ctx, "qstat", "-j", id)
	for _, match := range errorReason.FindAllStringSubmatch(details, -1) {
		why.errors[match[1]], why.errors[""] = match[2], match[2]
	}
	// Sites that collect no scheduling info say so in its place.
	if match := schedulingInfo.FindStringSubmatch(details); match != nil && !strings.Contains(match[1], "turned off") {
		why.waiting = batch.Summary(match[1])
	}
	if verify {
		// This changes nothing: it tries the job against an empty cluster. Load values and hosts that
		// are down can mislead it, so its verdict is shown and not acted on.
		report, _ := b.client.Run(ctx, "qalter", "-w", "v", id)
		if causes, _, never := strings.Cut(report, "verification: no suitable queues"); never {
			why.waiting = batch.Summary("no suitable queues, even if the cluster were empty\n" + causes)
		}
	}
	return why
}
