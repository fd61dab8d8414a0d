// Command manual writes hrun's man pages and shell completions into a directory laid out like /usr/share.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hrun/hrun/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIRECTORY")
	}
	root := cli.Commands()
	files := map[string]func(io.Writer) error{
		"bash-completion/completions/hrun":    func(w io.Writer) error { return root.GenBashCompletionV2(w, true) },
		"fish/vendor_completions.d/hrun.fish": func(w io.Writer) error { return root.GenFishCompletion(w, true) },
		"zsh/site-functions/_hrun":            root.GenZshCompletion,
	}
	for _, command := range append(descendants(root), root) {
		files["man/man1/"+pageName(command)+".1"] = func(w io.Writer) error {
			_, err := io.WriteString(w, manPage(command))
			return err
		}
	}
	for name, generate := range files {
		var content bytes.Buffer
		path := filepath.Join(os.Args[1], name)
		if err := errors.Join(generate(&content), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content.Bytes(), 0o644)); err != nil {
			log.Fatal(err)
		}
	}
}

func descendants(command *cobra.Command) (all []*cobra.Command) {
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

// escape keeps help as it is written. Cobra's own generator takes it for Markdown, and so drops the
// stars and backslashes of shell commands.
func escape(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n", "\n\\&").Replace(text)
}

func manPage(command *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", strings.ToUpper(pageName(command)), pageName(command), escape(command.Short))
	verbatim := func(title, text string) {
		if text != "" {
			fmt.Fprintf(&page, ".SH %s\n.nf\n%s\n.fi\n", title, escape(strings.Trim(text, "\n")))
		}
	}
	// "run" may be left out, so its page is also the body of hrun's.
	body := command
	if !command.HasParent() {
		body, _, _ = command.Find([]string{"run"})
	}
	verbatim("SYNOPSIS", body.UseLine())
	verbatim("DESCRIPTION", body.Long)
	verbatim("EXAMPLES", body.Example)
	if body.HasAvailableFlags() {
		page.WriteString(".SH OPTIONS\n")
		body.Flags().VisitAll(func(flag *pflag.Flag) { page.WriteString(option(flag)) })
	}
	if command.HasAvailableSubCommands() {
		page.WriteString(".SH COMMANDS\n")
		for _, child := range descendants(command) {
			fmt.Fprintf(&page, ".TP\n.BR %s (1)\n%s\n", escape(pageName(child)), escape(child.Short))
		}
	}
	page.WriteString(".SH SEE ALSO\n")
	if command.HasParent() {
		page.WriteString(".BR hrun (1).\n")
	}
	page.WriteString("The manual is in share/doc/hrun/docs.\n")
	return page.String()
}

func option(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	row := cli.DescribeFlag(flag)
	return fmt.Sprintf(".TP\n\\fB%s\\fR\n%s\n", escape(row[0]), escape(row[1]))
}
