package stub

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"os"
	"strconv"
)

// serveLanguage is a language server that can only be initialized. It appends the root that it was given to the root file.
func (o *options) serveLanguage(input io.Reader, output io.Writer) int {
	reader := textproto.NewReader(bufio.NewReader(input))
	for {
		header, err := reader.ReadMIMEHeader()
		length, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
		body, _ := io.ReadAll(io.LimitReader(reader.R, length))
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ RootURI string }
		}
		if err != nil || json.Unmarshal(body, &request) != nil || request.Method == "exit" {
			return 0
		}
		if request.ID == nil || o.hang {
			continue
		}
		result := "null"
		if request.Method == "initialize" {
			result = `{"serverInfo":{"name":"stub","version":"1.0"},"capabilities":{"hoverProvider":true,"definitionProvider":true}}`
			if folder, _ := os.Getwd(); o.rootFile != "" && appendTo(o.rootFile, fmt.Sprintln(request.Params.RootURI, folder)) != nil {
				return 1
			}
		}
		reply := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
		fmt.Fprintf(output, "Content-Length: %d\r\n\r\n%s", len(reply), reply)
	}
}
