from django.apps import AppConfig
from django.db.models.signals import post_save


class ConversationConfig(AppConfig):
    name = "conversation"

    def ready(self) -> None:
        from collection.stages import register
        from collection.work.lobbies import LOBBIES
        from conversation.export import add_formats
        from conversation.live.lobby import TalkLobby
        from conversation.matching import TalkGuesses
        from conversation.stage import TalkStage
        from conversation.study_marks import mark_study
        from evaluation.models.matches import GUESS_SOURCES

        GUESS_SOURCES[:] = [TalkGuesses()]
        add_formats()
        register(TalkStage())
        LOBBIES[TalkStage.number] = TalkLobby()
        post_save.connect(mark_study, sender="conversation.Setup")
