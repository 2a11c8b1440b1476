from stancekit.cli.main import run

run()
