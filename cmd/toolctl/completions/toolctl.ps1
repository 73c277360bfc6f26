# PowerShell completion for toolctl
Register-ArgumentCompleter -Native -CommandName toolctl, toolctl.exe -ScriptBlock {
    param($current, $line, $cursor)
    $words = @($line.CommandElements | Select-Object -Skip 1 |
        Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
    # With no candidates, PowerShell completes file names.
    & $line.GetCommandName() __complete @words ":$current" 2>$null | Where-Object { $_ -ne ':files' } | ForEach-Object {
        $parts = $_ -split "`t", 2
        [System.Management.Automation.CompletionResult]::new($parts[0], $parts[0], 'ParameterValue', $parts[-1])
    }
}
