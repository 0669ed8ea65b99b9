from gpudibs_agent.main import main

main()
