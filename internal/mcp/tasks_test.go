package mcp

import "testing"

func TestNeitherPeerHearsOfTasksThatAreNotTranslated(t *testing.T) {
	const capabilities = `{"tasks":{},"extensions":{"io.modelcontextprotocol/tasks":{},"x":{}}}`
	const left = `":{"extensions":{"x":{}}}`
	scene(t, "legacy client", func(p *play) {
		p.clientSays(message("0", `"method":"initialize","params":{"capabilities":`+capabilities+`}`))
		p.serverSays(message(p.serverGets("initialize"), refused))
		p.serverSays(message(p.serverGets(left), `"result":{"supportedVersions":["2026-07-28"],"capabilities":`+capabilities+`}`))
		p.clientGets(left)
	})
	scene(t, "modern client", func(p *play) {
		p.clientSays(message("1", `"method":"tools/list","params":{"_meta":{"`+KeyVersion+`":"2026-07-28","`+KeyCapabilities+`":`+capabilities+`}}`))
		p.serverSays(message(p.serverGets("server/discover"), refused))
		p.serverSays(message(p.serverGets(left), `"result":{"capabilities":`+capabilities+`}`))
		p.serverGets("notifications/initialized", "tools/list")
		p.clientSays(stateless("2", "server/discover", ""))
		p.clientGets(left)
	})
}
