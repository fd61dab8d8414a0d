package sge

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hrun/hrun/internal/batch"
	"github.com/hrun/hrun/scheduler"
)

// resources are the qsub options that ask for what one node needs.
func (b *backend) resources(ctx context.Context, r scheduler.Request) ([]string, error) {
	options, cores := []string{"-hard"}, batch.Cores(r)
	if r.Queue != "" {
		options = append(options, "-q", r.Queue)
	}
	var site complexes
	if cores > 1 {
		if !slices.Contains(batch.Args(r), "-pe") {
			pe, err := b.parallelEnvironment(ctx, r.Queue, cores)
			if err != nil {
				return nil, err
			}
			options = append(options, "-pe", pe, strconv.Itoa(cores))
		}
		if r.Memory > 0 || r.GPUs > 0 {
			listing, _ := b.client.Run(ctx, "qconf", "-sc") // Without it, the usual definitions are assumed.
			site = parseComplexes(listing)
		}
	}
	if r.Memory > 0 {
		for name := range strings.SplitSeq(b.MemoryResource, ",") {
			options = append(options, "-l", memoryRequest(r, site.lookup(strings.TrimSpace(name))))
		}
	}
	if r.GPUs > 0 {
		options = append(options, "-l", gpuRequest(r, site.lookup(b.GPUResource)))
	}
	if r.Time > 0 {
		options = append(options, "-l", "h_rt="+batch.Clock(batch.Seconds(r.Time)))
	}
	return options, nil
}

func memoryRequest(r scheduler.Request, a attribute) string {
	bytes := int64(batch.Slots(r)) * r.Memory
	if a.name == "h_vmem" || a.name == "s_vmem" {
		bytes += batch.RuntimeAddressSpace
	}
	if a.perCore {
		bytes = batch.DivideUp(bytes, int64(batch.Cores(r)))
	}
	return fmt.Sprintf("%s=%dM", a.name, batch.DivideUp(bytes, 1<<20))
}

func gpuRequest(r scheduler.Request, a attribute) string {
	gpus, cores := batch.Slots(r)*r.GPUs, batch.Cores(r)
	switch {
	case !a.perCore:
		return fmt.Sprintf("%s=%d", a.name, gpus)
	case a.fractional:
		// Rounded down, so that the cores' shares do not add up to more than a host has.
		return fmt.Sprintf("%s=%g", a.name, float64(gpus*10000/cores)/10000)
	}
	each := batch.DivideUp(gpus, cores)
	if each*cores != gpus {
		batch.Warn(r, fmt.Sprintf("Grid Engine counts %s for each core, so a machine of %d cores asks for %d GPUs, not %d", a.name, cores, each*cores, gpus))
	}
	return fmt.Sprintf("%s=%d", a.name, each)
}

// An attribute is a resource as the site defines it.
type attribute struct {
	name       string
	perCore    bool // Grid Engine multiplies the request by the job's slots
	fractional bool
}

// complexes are the site's attributes, by name and by shortcut.
type complexes map[string]attribute

func (c complexes) lookup(name string) attribute {
	if a, ok := c[name]; ok {
		return a
	}
	return attribute{name: name, perCore: true}
}

// limit matches the resources that become a process's limits, and are multiplied even if not consumable.
var limit = regexp.MustCompile(`^[hs]_(vmem|data|rss)$`)

func parseComplexes(listing string) complexes {
	c := complexes{}
	for line := range strings.Lines(listing) {
		if f := strings.Fields(line); len(f) >= 6 {
			name, shortcut, kind, consumable := f[0], f[1], f[2], f[5]
			a := attribute{name, consumable == "YES" || consumable == "NO" && limit.MatchString(name), kind == "DOUBLE"}
			c[name], c[shortcut] = a, a
		}
	}
	return c
}

// parallelEnvironment finds one that keeps the cores on one host.
func (b *backend) parallelEnvironment(ctx context.Context, queue string, cores int) (string, error) {
	if b.PE != "" {
		return b.PE, nil
	}
	candidates, err := b.singleHostEnvironments(ctx)
	if err != nil {
		return "", fmt.Errorf("a machine of %d cores needs a parallel environment; name one with --pe, or ask for one core: %w", cores, err)
	}
	if len(candidates) > 1 {
		for _, name := range candidates {
			command := []string{"qselect", "-pe", name}
			if queue != "" {
				command = append(command, "-q", queue)
			}
			if queues, err := b.client.Run(ctx, command...); err == nil && strings.TrimSpace(queues) != "" {
				return name, nil
			}
		}
	}
	return candidates[0], nil
}

// singleHostEnvironments lists those with the rule $pe_slots, the ones open to everybody first.
func (b *backend) singleHostEnvironments(ctx context.Context) ([]string, error) {
	names, err := b.client.Run(ctx, "qconf", "-spl")
	if err != nil {
		return nil, err
	}
	command := []string{"qconf"}
	for _, name := range strings.Fields(names) {
		command = append(command, "-sp", name)
	}
	definitions, err := b.client.Run(ctx, command...)
	if err != nil {
		return nil, err
	}
	var open, restricted []string
	for definition := range strings.SplitSeq("\n"+definitions, "\npe_name") {
		fields := map[string]string{}
		for line := range strings.Lines("pe_name" + definition) {
			if f := strings.Fields(line); len(f) >= 2 {
				fields[f[0]] = f[1]
			}
		}
		switch {
		case fields["allocation_rule"] != "$pe_slots" || fields["slots"] == "0":
		case fields["user_lists"] == "NONE":
			open = append(open, fields["pe_name"])
		default:
			restricted = append(restricted, fields["pe_name"])
		}
	}
	if len(open)+len(restricted) == 0 {
		return nil, errors.New("none of " + strings.Join(strings.Fields(names), ", ") + " has the allocation rule $pe_slots")
	}
	return append(open, restricted...), nil
}
