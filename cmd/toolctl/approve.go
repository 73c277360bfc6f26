package main

import (
	"context"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/urfave/cli/v3"

	"toolctl/internal/app"
	"toolctl/internal/gateway"
	"toolctl/registry"
)

func (p *program) approveCommand() *cli.Command {
	return &cli.Command{
		Name: "approve", Category: groupRegistry, Usage: "let a server's tools run without asking",
		ArgsUsage: "NAME TOOL...", ArgValidator: takes(2, many),
		Description: "For servers with approval = \"ask\", and for serve --search. A TOOL may be a pattern. Running servers follow at once.\n\n" +
			examples("approve github get_issue 'list_*'", "approve --revoke github get_issue"),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "revoke", Usage: "ask before these tools again"}, dryRunFlag(), jsonFlag()},
		Action: func(ctx context.Context, command *cli.Command) error {
			name, tools, revoke := command.Args().First(), command.Args().Tail(), command.Bool("revoke")
			if slices.Contains(tools, "") {
				return usagef(command, "a tool's name is empty")
			}
			outcome, err := p.SetApproved(ctx, name, tools, !revoke, writeOptions(command))
			if err != nil {
				return err
			}
			done := "Approved "
			if revoke {
				done = "Revoked the approval of "
			}
			return p.printOutcome(command, outcome, done+strings.Join(tools, ", ")+" for "+name)
		},
	}
}

// approvals ties a running server to the approvals in the registry.
func (p *program) approvals(command *cli.Command, entry *registry.Entry) gateway.Approvals {
	latest, isSearch := p.Latest(entry), command.Bool("search")
	return gateway.Approvals{
		Needed: func(tool string) bool {
			rules := *latest()
			if isSearch {
				rules.Approval = registry.ApprovalAsk
			}
			return rules.NeedsApproval(tool)
		},
		Remember: func(ctx context.Context, tool string) error {
			_, err := p.SetApproved(ctx, entry.Name, []string{registry.ToolPattern(tool)}, true, app.Options{Layer: entry.Layer})
			return err
		},
		Command: func(tool string) string {
			words := []string{"toolctl"}
			if home := command.String("home"); home != "" {
				words = append(words, "--home", home)
			}
			words = append(words, "approve", entry.Name)
			if strings.HasPrefix(tool, "-") {
				words = append(words, "--")
			}
			return shellquote.Join(append(words, registry.ToolPattern(tool))...)
		},
	}
}
