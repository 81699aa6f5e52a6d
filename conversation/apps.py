from django.apps import AppConfig


class ConversationConfig(AppConfig):
    name = "conversation"

    def ready(self) -> None:
        from collection.stages import register
        from collection.work.lobbies import LOBBIES
        from conversation.live.lobby import TalkLobby
        from conversation.stage import TalkStage

        register(TalkStage())
        LOBBIES[TalkStage.number] = TalkLobby()
