package main

import "github.com/urfave/cli/v3"

func (p *program) lspCommand() *cli.Command {
	return &cli.Command{
		Name: "lsp", Category: groupServers, Usage: "ask language servers about code, from an agent or the shell",
		Commands: p.lspCommands(),
	}
}

func (p *program) lspCommands() []*cli.Command {
	return []*cli.Command{p.lspDetectCommand()}
}
