from gcn_lightning.cli.main import run

if __name__ == "__main__":
    run()
