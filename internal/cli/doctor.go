package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hrun/hrun/internal/config"
	"github.com/hrun/hrun/internal/doctor"
	"github.com/hrun/hrun/internal/job"
	"github.com/hrun/hrun/internal/launch"
	"github.com/hrun/hrun/internal/report"
)

type doctorOptions struct {
	cluster clusterFlags
	json    bool
}

func newDoctorCommand() *cobra.Command {
	var o doctorOptions
	command := &cobra.Command{
		Use:   "doctor [DIRECTORY...]",
		Short: "Check a site with one tiny job, and print the profile to save",
		Long: "The job asks for two machines of two cores, or for all of --hosts. They should\n" +
			"see each DIRECTORY, by default the current one.",
		Example: "  hrun doctor\n  hrun doctor --scheduler slurm --queue short /data/genomes",
		RunE:    func(_ *cobra.Command, dirs []string) error { return o.run(dirs) },
	}
	flags := command.Flags()
	o.cluster.addTo(flags)
	flags.Lookup("wait").Hidden = true // The machines are never kept.
	flags.BoolVar(&o.json, "json", false, "print one JSON object on stdout")
	return command
}

func (o *doctorOptions) request(dirs []string) (request doctor.Request, err error) {
	request = doctor.Request{CPUs: o.cluster.cpus, GPUs: o.cluster.gpus}
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	for _, dir := range dirs {
		if dir, err = filepath.Abs(dir); err != nil {
			return request, launch.Wrong("the current directory is gone: %w", err)
		}
		request.Dirs = append(request.Dirs, dir)
	}
	flags := o.cluster.flags
	if !flags.Changed("cluster") && !flags.Changed("hosts") && !flags.Changed("hostfile") {
		_ = flags.Set("cluster", "2") // It is a valid number.
	}
	if request.Settings, err = o.cluster.settings(); err == nil && request.Settings.Hostfile != "" {
		request.Settings.Hostfile, err = filepath.Abs(request.Settings.Hostfile)
	}
	return request, err
}

func (o *doctorOptions) run(dirs []string) error {
	request, err := o.request(dirs)
	if err != nil {
		return err
	}
	signals, reporter := watchSignals(), report.New(os.Stdout, os.Stderr, report.Options{})
	signals.interrupted = signals.hungUp // Nobody would read the result of a check that went on alone.
	checkup, err := doctor.Prepare(signals.interrupted, request, reporter)
	if err != nil {
		return err
	}
	defer checkup.Close()
	j, status, err := submit(signals, checkup.Prepared, false, checkup)
	if status == nil {
		return withRemedies(err, checkup.Cluster.Settings.Scheduler)
	}
	if status.State != job.Succeeded {
		reporter.Explain(j.Plan, status)
		return exitFor(signals, status, err)
	}
	reporter.Clear()
	diagnosis, err := checkup.Diagnose(j)
	if err != nil {
		return err
	}
	if o.json {
		return report.WriteJSON(os.Stdout, diagnosis)
	}
	return writeDiagnosis(diagnosis)
}

// withRemedies adds to a scheduler's refusal the settings that most often lift one.
func withRemedies(err error, scheduler string) error {
	remedies := map[string]string{
		"sge":   "--queue, --pe (or --cpus 1), --scheduler-arg '-P PROJECT', or HRUN_MEMORY_RESOURCE=mem_free",
		"slurm": "--queue, --cpus 1, or --scheduler-arg=--account=NAME",
	}[scheduler]
	if remedies == "" || !errors.As(err, new(launch.ClusterError)) {
		return err
	}
	return fmt.Errorf("%w\nThis site may need %s", err, remedies)
}

// writeDiagnosis puts only the profile on stdout, so that it can be appended to the settings file.
func writeDiagnosis(diagnosis *doctor.Diagnosis) error {
	sheet := report.NewSheet(os.Stderr)
	sheet.Heading("hrun: the check ", report.Green, "succeeded", ", as job "+diagnosis.Job)
	for _, finding := range diagnosis.Findings {
		if finding.OK {
			sheet.Marked(report.Green, finding.Check, "%s", finding.Detail)
		} else {
			sheet.Marked(report.Yellow, finding.Check, "warning: %s", finding.Detail)
		}
	}
	fmt.Fprintf(os.Stderr, "%s\nAdd this to %s and use --profile %s.\nWithout its first line, at the top of that file, it holds for every job.\n\n",
		sheet, report.Printable(config.UserFile(os.Getenv)), diagnosis.Scheduler)
	_, err := fmt.Print(report.Printable(diagnosis.Profile))
	return err
}
